"""`agentmail hook`. To a CLI, exit code 2 means "block", so a failure here is always 1."""

import json
import os
import sys
from typing import Any

from agentmail import text
from agentmail.agents import kind as kinds
from agentmail.agents.kind import Kind
from agentmail.cli import output
from agentmail.errors import AgentmailError, AlreadyRunning, explain
from agentmail.mail.onboarding import WAKE_LINE
from agentmail.store.store import Store
from agentmail.system import streams

REWAKE = 2


def run(words: list[str] | None = None) -> int:
    name, *rest = words or [""]
    if name != "mailman" and (name not in kinds.NAMES or rest[:1] not in ([], ["wait"])):
        raise AgentmailError(f"give one of {', '.join(kinds.NAMES)}; `agentmail setup` installs the hooks")
    # Claude Code runs its hooks in whichever folder the agent has moved to.
    if name == "claude" and os.path.isdir(project := os.environ.get("CLAUDE_PROJECT_DIR", "")):
        os.chdir(project)
    event = _stdin()
    store = output.store()
    if not (os.path.isdir(store.root) and store.is_local() and store.exists()):
        return 0
    try:
        if name == "mailman":
            return _keep(store)
        if rest:
            return _wait(store, kinds.named(name), *rest[1:3])
        from agentmail.agents.hooks import Hook

        Hook(store, kinds.named(name), _parsed(event), output.say_json).run()
    except Exception as error:
        from agentmail.mailman.log import Log

        Log(store.root, to_file=True)(f"a hook of {name} failed: {explain(error)}")
        if isinstance(error, AgentmailError):
            raise AgentmailError(str(error)) from None
        raise
    return 0


def _stdin() -> bytes:
    """Read to its end even if it is of no use, or the CLI's write fails."""
    if sys.stdin is None or streams.is_terminal(sys.stdin):
        return b""
    return b"".join(iter(lambda: streams.read_some(sys.stdin), b""))


def _parsed(event: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(text.decode(event, "replace"))
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or not isinstance(fields.get("session_id"), str) or not fields["session_id"]:
        raise AgentmailError('a hook takes its event from the CLI, as JSON on stdin with a "session_id"')
    return fields


def _wait(store: Store, kind: Kind, token: str | None = None, program: str = "") -> int:
    from agentmail.agents import waiter

    if token:
        streams.let_go()
    os.chdir(os.path.abspath(os.sep))  # a worktree that we stood in could not be removed on Windows
    if (token := token or waiter.own_token(store, kind)) and waiter.Waiter(store, kind, token).serve(program):
        output.tell(WAKE_LINE)
        return REWAKE
    return 0


def _keep(store: Store) -> int:
    from contextlib import suppress

    from agentmail.agents.keeper import Keeper
    from agentmail.mailman import control

    with suppress(AlreadyRunning):
        control.serve(store.location, lambda _: None, verbose=False, detached=True, chore=Keeper)
    return 0
