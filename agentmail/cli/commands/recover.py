"""`agentmail recover`: edits that have vanished."""

from functools import partial

from agentmail import text
from agentmail.cli import output
from agentmail.errors import AgentmailError
from agentmail.guard import recovery
from agentmail.launch import worktrees

_LINES = {
    "restored": "Restored {}",
    "merged": "Restored {}, and kept what has changed in it since",
    "unchanged": "{} has the edit already",
    "conflict": "Restored {}, with conflicts against what has changed in it since",
    "skipped": "Skipped {}, where there is now a link, a folder or a very large file",
}


def run_recover(folder: str, as_json: bool = False) -> None:
    """Bring back edits that have vanished.

    A notice of a loss names the folder. A file that has changed since is merged.
    It exits 1 if a file is left with conflicts, or was skipped.

    Examples:
      agentmail recover .git/agentmail-copies/20270104-153012-9f2c1a
    """
    store, unfinished = output.store(), 0
    for each in recovery.recover(store, folder, partial(worktrees.remake, store)):
        output.report(as_json, each._asdict(), _LINES[each.outcome].format(text.one_line(each.file)))
        unfinished += each.outcome in ("conflict", "skipped")
    if unfinished:
        raise AgentmailError(f"{unfinished} file(s) need a look; their copies are still in {folder}")
