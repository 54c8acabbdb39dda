"""Flags that several commands share."""

from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
Message = Annotated[str | None, typer.Option("--message", "-m", metavar="TEXT", help="The message.")]
File = Annotated[str | None, typer.Option("--file", metavar="FILE", help="Send this file's text (- for stdin).")]
Data = Annotated[str | None, typer.Option("--data", metavar="JSON", help="Send a JSON value (- for stdin).")]
Timeout = Annotated[str | None, typer.Option("--timeout", metavar="D", help="Exit 3 after this long: 90, 90s, 5m, 2h.")]
