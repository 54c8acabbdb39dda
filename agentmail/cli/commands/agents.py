"""`setup`, `hook`, `mcp` and `doctor`."""

import os
import shutil
from typing import TYPE_CHECKING, Annotated

import typer

from agentmail import __version__, clis
from agentmail.cli import hook as hook_command
from agentmail.cli import output
from agentmail.cli.commands.options import Json
from agentmail.errors import AgentmailError

if TYPE_CHECKING:
    from agentmail.setup.install import Change

_CLIS = "|".join(clis.MODULES)
_TO_COME = {"created": "would create", "updated": "would update", "removed": "would remove"}


def _skill(context: typer.Context) -> str:
    from agentmail.clis.config import MAIL_COMMANDS
    from agentmail.setup import skill

    described = []
    for name in MAIL_COMMANDS:
        command = context.find_root().command.commands[name]  # type: ignore[attr-defined]
        flags = {f"{each.opts[0]} {each.metavar or ''}".strip(): each.help for each in command.params}
        described.append(skill.Command(name, command.help, flags))
    return skill.render(described)


def _short(path: str) -> str:
    home = os.path.join(os.path.expanduser("~"), "")
    return os.path.join("~", path[len(home) :]) if path.startswith(home) else path


def _report(change: "Change", *, dry_run: bool, as_json: bool) -> None:
    if change.fault:
        output.tell(f"error: {change.fault}")
    action = _TO_COME.get(change.action, change.action) if dry_run else change.action
    fields = {"cli": change.cli, "path": change.path, "action": change.action, "dry_run": dry_run}
    output.report(as_json, fields, f"  {action:<{12 if dry_run else 9}} {_short(change.path)}")


def setup(
    context: typer.Context,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar=f"[{_CLIS}]", help="Only these.", autocompletion=lambda: list(clis.MODULES)),
    ] = None,
    project: Annotated[bool, typer.Option("--project", help="Use the repository's settings, not your own.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take it all out again. Mail is kept.")] = False,
    as_json: Json = False,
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
        raise AgentmailError(f"none of {', '.join(clis.MODULES)} is on PATH; name one, as in `agentmail setup claude`")
    store, failed, advice = output.store(location.here()), False, []
    if not (remove or dry_run):
        intake.prepare(store)
        if not store.is_local():
            raise AgentmailError(f"{store.root} is committed to git; delete it, or run `git rm -r --cached .agentmail`")
    place = setting_up.installation(store, _skill(context), project=project)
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


def hook(words: Annotated[list[str] | None, typer.Argument(metavar=_CLIS, help="The CLI that runs it.")] = None) -> int:
    """Run as a CLI's hook; `setup` installs this.

    It takes the event on stdin, sets the agent's status, and hands over its mail.

    Examples:
      agentmail hook claude < event.json
    """
    return hook_command.run(**locals())


def mcp() -> None:
    """Serve the mail tools over MCP, on stdio.

    Examples:
      agentmail mcp
    """
    from agentmail.hooks import background

    background.note_mcp_start(store := output.store())
    from agentmail.mcp import server

    server.serve(store, __version__)


def doctor(context: typer.Context, as_json: Json = False) -> int:
    """Check the set-up, and say why any mail waits.

    It gives the command that mends each fault, and exits 1 if there is one.

    Examples:
      agentmail doctor
    """
    from agentmail.doctor import FAULT, Doctor

    failed = False
    for finding in Doctor(output.store(), _skill(context)).examine():
        fix = [f"{'':<16}-> {finding.fix}"] if finding.fix else []
        output.report(as_json, finding._asdict(), f"{finding.level:<6}{finding.topic:<10}{finding.text}", *fix)
        failed |= finding.level == FAULT
    return int(failed)
