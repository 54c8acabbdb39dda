"""Ending a hook that plainly has nothing to do, before the rest of the program is imported.

Importing costs several times as much as such a hook's work, so this file takes in no `json` and no `typing`. It only
ever answers "nothing to do" or "cannot tell", and in any doubt the whole hook runs.
"""

import marshal
import os
import zlib

from agentmail.system import user_folders
from agentmail.version import __version__

_MOST = 2**20
_DOUBTS = (OSError, ValueError, TypeError, LookupError, EOFError)

taken = bytearray()
"""What has been read of stdin here. The whole hook goes on from there."""


def ends_hook(words: list[str]) -> bool:
    """Tell whether `agentmail hook` has nothing to do with these words."""
    takes_an_event = words[1:] in ([], ["wait"]) and words[:1] not in ([], ["mailman"]) and words[0].isalnum()
    if not takes_an_event or os.isatty(0):
        return False
    try:
        while chunk := os.read(0, _MOST):
            taken.extend(chunk)
            if len(taken) > _MOST:
                return False
        return _has_nothing_to_do(words[0], bytes(taken))
    except _DOUBTS:
        return False


def ends_call(cli: str, event: bytes) -> bool:
    """Tell whether a session's hook that comes as a call to the MCP server has nothing to do."""
    try:
        return _is_all_clear(_of_conversation(_sessions(), event), cli, event)
    except _DOUBTS:
        return False


def _field(event: bytes, name: bytes) -> bytes:
    """Return a plain string of the event. Within a string every quote is escaped, so only a key can look like this."""
    _, rest = event.split(b'"%s":' % name)
    before, value, _ = rest.split(b'"', 2)
    if before.strip() or b"\\" in value:
        raise ValueError(name)
    return value


def _sessions() -> list[list[str]]:
    """Return the parts of each name that `identity/backups.py` has given a file."""
    return [each.split("-") for each in _names_in(user_folders.state("sessions"))]


def _of_conversation(sessions: list[list[str]], event: bytes) -> list[str]:
    conversation = str(zlib.crc32(_field(event, b"session_id")))
    return ["-".join(each) for each in sessions if each[3:4] == [conversation] and each[-1].isdecimal()]


def _has_nothing_to_do(cli: str, event: bytes) -> bool:
    name = _field(event, b"hook_event_name")
    sessions = _sessions()
    if own := _of_conversation(sessions, event):
        return _is_all_clear(own, cli, event)
    pids = {pid for each in sessions for pid in each[1:2]}
    is_a_sessions_new_conversation = b"Start" in name and pids and _runs_under(pids)
    return not (is_a_sessions_new_conversation or _may_have_a_store())


def _runs_under(pids: set[str]) -> bool:
    """Raises OSError where there is no /proc to ask."""
    pid = str(os.getppid())
    while pid != "0" and pid not in pids:
        pid = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()[1].decode()
    return pid in pids


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except FileNotFoundError:
        return []


def _read(path: str) -> bytes:
    if not os.path.isfile(path):  # a FIFO would block
        raise FileNotFoundError(path)
    with open(path, "rb") as file:
        return file.read(4 * _MOST)


def _is_all_clear(own: list[str], cli: str, event: bytes) -> bool:
    if len(own) != 1:
        return False
    name = _field(event, b"hook_event_name")
    path = os.path.join(user_folders.state("sessions"), f"{own[0]}.clear")
    written_by, words_by_event, absent, empty, entries_file, entry = marshal.loads(_read(path))
    return (
        written_by == (__version__, cli)
        and name in words_by_event
        and not any(word in event for word in words_by_event[name])
        and not any(map(os.path.lexists, absent))
        and not any(map(_names_in, empty))
        and entry in _read(entries_file)
    )


def _may_have_a_store() -> bool:
    """Look wherever `store/location.py` might, and give up at any layout but a plain or a linked worktree."""
    if os.environ.get("AGENTMAIL_DIR"):
        return True
    projects = [value for name, value in os.environ.items() if name.endswith("_PROJECT_DIR")]
    return any(_may_have_a_store_above(os.path.realpath(each)) for each in (os.getcwd(), *projects))


def _has_or_had_a_store(folder: str) -> bool:
    return any(os.path.lexists(os.path.join(folder, each)) for each in (".agentmail", ".git/agentmail-stores"))


def _may_have_a_store_above(folder: str) -> bool:
    if _has_or_had_a_store(folder) or os.path.isfile(os.path.join(folder, ".jj", "repo")):
        return True
    dot_git = os.path.join(folder, ".git")
    if os.path.isfile(dot_git):
        private = os.path.realpath(os.path.join(folder, os.fsdecode(_read(dot_git)).removeprefix("gitdir:").strip()))
        main, is_linked, _ = private.partition(os.path.join(os.sep, ".git", "worktrees", ""))
        if not is_linked or _has_or_had_a_store(main):
            return True
    parent = os.path.dirname(folder)
    return parent != folder and _may_have_a_store_above(parent)
