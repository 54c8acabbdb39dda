"""Printing. What `say` and `write` return from has left the process; if it could not, they raise."""

import os
import sys
from contextlib import suppress
from typing import TextIO

from agentmail import text
from agentmail.errors import AgentmailError
from agentmail.identity import stores
from agentmail.store import tidying
from agentmail.store.location import Location
from agentmail.store.store import Store
from agentmail.system import streams


class OutputFailed(AgentmailError):
    pass


def write(content: str, stream: TextIO | None) -> None:
    try:
        streams.write(stream, text.encode(content))
    except OSError as error:
        raise OutputFailed(f"cannot write the output ({error.strerror})") from None


def say(*lines: str) -> None:
    write("".join(f"{text.one_line(line)}\n" for line in lines), sys.stdout)


def say_json(value: object) -> None:
    write(text.json_line(value) + "\n", sys.stdout)


def report(as_json: bool, value: object, *lines: str) -> None:
    if as_json:
        say_json(value)
    else:
        say(*lines)


def tell(line: str) -> None:
    """A line on stderr, if there is one."""
    with suppress(OutputFailed):
        write(text.one_line(line) + "\n", sys.stderr)


def warn(warning: str) -> None:
    tell(f"warning: {warning}")


def store(place: Location | None = None) -> Store:
    """Open a store with its warnings on stderr. Without a place, it is this process's."""
    opened = Store(place or stores.of_command(), warn)
    if tidying.was_deleted(opened.location):
        opened.warn(tidying.news(opened.location))
    return opened


def every_store() -> list[Store]:
    """Open each of this user's stores that is there."""
    from agentmail.store import location, teams

    found = {root: location.of_store_or_project(root) for root in teams.roots()}
    own = stores.of_command()
    if os.path.isdir(own.root):
        found[own.root] = own
    return [store(found[root]) for root in sorted(found)]
