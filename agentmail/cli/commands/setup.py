"""`agentmail setup`."""

import os
import shutil

from agentmail import clis
from agentmail.cli import output, skill
from agentmail.errors import AgentmailError
from agentmail.setup.install import Change

_TO_COME = {"created": "would create", "updated": "would update", "removed": "would remove"}


def _short(path: str) -> str:
    home = os.path.join(os.path.expanduser("~"), "")
    return os.path.join("~", path[len(home) :]) if path.startswith(home) else path


def _report(change: Change, *, dry_run: bool, as_json: bool) -> None:
    if change.fault:
        output.tell(f"error: {change.fault}")
    action = _TO_COME.get(change.action, change.action) if dry_run else change.action
    fields = {"cli": change.cli, "path": change.path, "action": change.action, "dry_run": dry_run}
    output.report(as_json, fields, f"  {action:<{12 if dry_run else 9}} {_short(change.path)}")


def run(
    names: list[str] | None = None,
    project: bool = False,
    dry_run: bool = False,
    remove: bool = False,
    as_json: bool = False,
) -> int:
    """Connect Claude Code, Codex and Gemini CLI.

    Each that is installed gets hooks, the MCP server and a skill. Run it once in each repository: it also makes the
    store, without which the hooks do nothing.

    Examples:
      agentmail setup
      agentmail setup claude --project --dry-run
      agentmail setup --remove
    """
    from agentmail.setup import install as setting_up
    from agentmail.store import intake, location

    if unknown := [name for name in names or () if name.lower() not in clis.MODULES]:
        raise AgentmailError(f"{unknown[0]!r} is not a CLI that can be set up; give one of {', '.join(clis.MODULES)}")
    wanted = dict.fromkeys(name.lower() for name in names or (clis.MODULES if remove else ()))
    if not (chosen := list(map(clis.named, wanted)) or setting_up.installed()):
        raise AgentmailError(f"none of {', '.join(clis.MODULES)} is on PATH; name one: `agentmail setup NAME`")
    store, failed, advice = output.store(location.here()), False, []
    if not (remove or dry_run):
        intake.prepare(store)
        if not store.is_local():
            raise AgentmailError(f"{store.root} is committed to git; delete it, or run `git rm -r --cached .agentmail`")
    place = setting_up.installation(store, skill.text(), project=project)
    for adapter in chosen:
        changes = setting_up.plan(adapter, place, remove=remove)
        if not as_json:
            output.say(adapter.title)
        if not dry_run:  # a folder that was made for the first file can go only after the others
            applied = [setting_up.apply(each, remove=remove) for each in changes[:: -1 if remove else 1]]
            changes = applied[:: -1 if remove else 1]
        for change in changes:
            _report(change, dry_run=dry_run, as_json=as_json)
        failed |= any(change.fault for change in changes)
        if adapter.after_setup and changes[0].action in ("created", "updated"):
            advice.append(adapter.after_setup)
    if not (remove or dry_run or as_json):
        ready = [] if failed else ["Start your agents as you always do; restart any that are running."]
        output.say(f"Store: {_short(store.root)}", *ready, *advice)
        if not shutil.which("agentmail"):
            output.tell("note: agentmail is not on PATH, so agents can use its MCP tools but not its commands")
    return int(failed)
