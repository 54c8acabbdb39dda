"""Reading a TOML file of settings."""

import re

from agentmail import text
from agentmail.errors import AgentmailError
from agentmail.system import files

_LARGEST = 65536


def read(path: str, example: str) -> dict[str, object]:
    """Return the file's table, which is empty if there is no file.

    An error gives the place of the fault and an `example` line. It quotes nothing, since the file may hold a secret.
    """
    data = files.read_if_there(path, _LARGEST)
    if not data:
        return {}
    import tomllib

    try:
        return tomllib.loads(text.decode(data).replace("\r\n", "\n").replace("\r", "\n"))
    except (ValueError, RecursionError) as error:
        found = re.search(r" \(at [\w ,]+\)$", str(error))
        place = found[0] if found else ""
        raise AgentmailError(f"{path} is not valid TOML{place}; write lines like: {example}") from None


def salvage(path: str) -> dict[str, object]:
    """Return what the `key = value` lines of a file that is not valid TOML seem to say, as text."""
    written = text.decode(files.read_or_empty(path, _LARGEST), "replace")
    return dict(re.findall(r"(?m)^[ \t]*([\w-]+)[ \t]*[=:]\W*?([\w.]+)", written))
