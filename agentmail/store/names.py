"""Agents' names: when two are the same, and how one stands on disk."""

from functools import lru_cache

from agentmail.errors import AgentmailError

PERSON = "@user"
PERSON_KEY = "%40user"
MAILMAN = "@mailman"
"""The sender of agentmail's own news. Nobody reads mail for it."""
RESERVED_KEYS = (PERSON_KEY, "%40mailman")

_PLAIN = frozenset("abcdefghijklmnopqrstuvwxyz0123456789-_")
_DEVICES = frozenset({"con", "prn", "aux", "nul"} | {f"{port}{n}" for port in ("com", "lpt") for n in range(10)})
_LONGEST_KEY = 120
_LONGEST_NAME = 1000


@lru_cache(maxsize=1024)
def checked(name: str) -> str:
    """Return the name without the space around it, or raise if it cannot be one."""
    name = name.strip()
    if not name:
        raise AgentmailError("a name cannot be empty")
    if len(name) > _LONGEST_NAME or any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in name):
        raise AgentmailError(f"{name[:40]!r} cannot be a name; use text of at most {_LONGEST_NAME} characters")
    return name


def is_reserved(name: str) -> bool:
    """Tell whether it is, or could pass for, the name of the person or of agentmail itself, on any host."""
    visible = "".join(filter(str.isprintable, fold(name))).strip()
    return visible.startswith((PERSON, MAILMAN)) or visible.partition("@")[0].rstrip(": ") == "agentmail"


def for_an_agent(written: str) -> str:
    """Return the name as `checked` does, or raise if no agent may take it."""
    name = checked(written)
    if is_reserved(name):
        raise AgentmailError(f"the name {name} is reserved; choose another")
    return name


def fold(name: str) -> str:
    """The name without regard to case, Unicode form or the space around it."""
    if name.isascii():
        return name.lower().strip()
    from unicodedata import normalize

    return normalize("NFKC", normalize("NFKC", normalize("NFD", name).casefold()).casefold()).strip()


@lru_cache(maxsize=1024)
def key(name: str) -> str:
    """The name as it stands on any disk. Two names are the same if their keys are."""
    folded = fold(name)
    if _PLAIN.issuperset(folded):
        escaped = f"%{ord(folded[0]):02X}{folded[1:]}" if folded in _DEVICES else folded
        if len(escaped) <= 2 * _LONGEST_KEY:
            return escaped
    data = folded.encode("utf-8", "surrogatepass")
    escaped = "".join(chr(byte) if chr(byte) in _PLAIN else f"%{byte:02X}" for byte in data)
    if len(escaped) <= _LONGEST_KEY:
        return escaped
    from hashlib import sha256

    return f"{escaped[: _LONGEST_KEY - 33]}~{sha256(data).hexdigest()[:32]}"


def from_key(folder: str) -> str:
    """The name that a folder stands for, in lower case. A shortened key gives only the name's start."""
    if "%" not in folder:
        return folder
    from urllib.parse import unquote

    return unquote(folder)


def of_folder(folder: str) -> str:
    """Return the key of the mailbox that a folder's mail belongs in.

    The folder may have a name as people spell it, or be the key that format 1 gave a name with space around it.
    """
    if is_key(folder):
        return folder
    spelled = from_key(folder)
    is_padded = spelled != spelled.strip() and spelled.strip()
    return key(spelled if is_padded else folder) or "%20"


def is_key(folder: str) -> bool:
    if len(folder) == _LONGEST_KEY and folder[-33] == "~":
        return _PLAIN.issuperset(folder.lower().replace("%", "").replace("~", ""))
    return bool(folder) and key(from_key(folder)) == folder
