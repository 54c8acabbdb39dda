"""Looking for one value in a CLI's JSON settings, which may have comments, at little cost to a hook."""

import os
import re
from contextlib import suppress

from agentmail import text
from agentmail.system import files


def has_setting(path: str, key: str, value: str) -> bool:
    """Tell whether the key, at any depth, has a value that matches this pattern."""
    with suppress(OSError):
        settings = text.decode(files.read(os.path.realpath(path), 2**24), "replace")
        return bool(re.search(rf'(?m)^(?![ \t]*//).*"{key}"\s*:\s*(?:{value})', settings))
    return False


def calls_our_server(path: str) -> bool:
    return has_setting(path, "server", r'"agentmail",\s*"tool"\s*:\s*"hook"')
