"""A message's content, from arguments, a file or stdin."""

import sys
from collections.abc import Callable
from typing import Any

from agentmail import text
from agentmail.errors import AgentmailError, BadMessage
from agentmail.store import message
from agentmail.system import streams

_MOST_BYTES = 4 * message.LARGEST_PAYLOAD + 16  # UTF-32, with its mark and a line end
QUOTE_THE_AT = "in PowerShell, write '@user' and '@all' with their quotes"


def payload(words: list[str], given: str | None, file: str | None, data: str | None) -> Any:
    """Stdin is read only for `-` or when nothing else gives the message, so an idle one blocks nobody."""
    sources = {"TEXT": " ".join(words) if words else None, "--message": given, "--file": file, "--data": data}
    if len(used := [name for name, value in sources.items() if value is not None]) > 1:
        raise AgentmailError(f"{used[0]} and {used[1]} both give the message; use one, and quote text that holds flags")
    if data is not None:
        try:
            return message.parse_json(_stdin() if data == "-" else data)
        except BadMessage as error:
            raise BadMessage(f"--data: {error}") from None
    if words == ["-"] and streams.is_piped(sys.stdin):
        return _stdin()
    if file is not None and file != "-":
        _refuse_an_agent()
        with open(file, "rb", buffering=0) as source:
            return _read(lambda: source.read(65536))
    return sources[used[0]] if used and file is None else _stdin(asked=file is not None)


def _refuse_an_agent() -> None:
    """Mail commands need no dialog, so their reading a file would get round the CLI's own rules for reading."""
    from agentmail.identity import starter

    if starter.is_an_agents_own_line():
        raise AgentmailError(
            "an agent cannot use --file, since its CLI has to decide what it may read; "
            "send the file's path, or give the file on stdin with `< FILE` or a pipe"
        )


def _stdin(*, asked: bool = True) -> str:
    is_there = sys.stdin is not None and (asked or not streams.is_terminal(sys.stdin))
    content = _read(lambda: streams.read_some(sys.stdin)) if is_there else ""
    if not content:
        raise BadMessage(f"no message provided; give it as an argument or on stdin; {QUOTE_THE_AT}")
    return content[:-2] if content.endswith("\r\n") else content.removesuffix("\n")


def _read(some: Callable[[], bytes]) -> str:
    data = bytearray()
    while chunk := some():
        data += chunk
        if len(data) > _MOST_BYTES:
            raise BadMessage(message.TOO_LARGE)
    try:
        return text.decode(bytes(data))
    except UnicodeError:
        raise BadMessage(message.NOT_TEXT) from None
