"""`agentmail setup`, and `doctor`, which checks what it has set up."""

import json
import os
import shutil

from agentmail import clis
from agentmail.cli import output, skill
from agentmail.clis.base import Adapter
from agentmail.clis.config import Installation
from agentmail.errors import AgentmailError, explain
from agentmail.setup import install, versions
from agentmail.setup.install import Change
from agentmail.store.store import Store

_CHOICES = f"give one of {', '.join(clis.MODULES)}, or see `agentmail setup --print`"
_TO_COME = {"created": "would create", "updated": "would update", "removed": "would remove"}


def _short(path: str) -> str:
    home = os.path.join(os.path.expanduser("~"), "")
    return os.path.join("~", path[len(home) :]) if path.startswith(home) else path


def _report(change: Change, *, dry_run: bool, as_json: bool) -> None:
    action = _TO_COME.get(change.action, change.action) if dry_run else change.action
    fields = {"cli": change.cli, "path": change.path, "action": change.action, "dry_run": dry_run}
    output.report(as_json, fields, f"  {action:<{12 if dry_run else 9}} {_short(change.path)}")


def _carry_out(adapter: Adapter, place: Installation, *, dry_run: bool, remove: bool) -> list[Change]:
    changes = install.plan(adapter, place, remove=remove)
    if not dry_run:  # a folder that was made for the first file can go only after the others
        applied = [install.apply(each, remove=remove) for each in changes[:: -1 if remove else 1]]
        changes = applied[:: -1 if remove else 1]
    for change in changes:
        if change.fault:
            output.tell(f"error: {change.fault}")
        elif change.unloadable:
            output.tell(
                f"warning: {adapter.title} loads nothing from {change.path}, because {change.unloadable}; "
                "agentmail will not work in it until that file is plain JSON"
            )
    return changes


def _refuse(adapter: Adapter, why: str, place: Installation, *, dry_run: bool) -> list[Change]:
    """Take out what an earlier `setup` left, since a CLI may drop a whole file for one entry that it does not know."""
    again = f"agentmail setup {adapter.name}" + (" --project" if place.project else "")
    output.tell(f"error: {why}; it is left without agentmail, so upgrade it and run `{again}`")
    return [each for each in _carry_out(adapter, place, dry_run=dry_run, remove=True) if each.action != "unchanged"]


def _say_what_is_next(root: str, done: dict[Adapter, list[Change]], *, project: bool) -> None:
    output.say(f"Store: {_short(root)}")
    if not any(change.fault or change.unloadable for changes in done.values() for change in changes):
        output.say("Start an agent with `agentmail spawn NAME`, or as you always do. Restart any that are running.")
    for adapter, changes in done.items():
        if adapter.after_setup and changes[0].action in ("created", "updated"):
            output.say(adapter.after_setup)
        if project and not adapter.has_project_hooks:
            output.say(f"{adapter.title} reads no hooks from a repository: also run `agentmail setup {adapter.name}`.")
    if not shutil.which("agentmail"):
        output.tell("note: agentmail is not on PATH, so agents can use its MCP tools but not its commands")


def _print(place: Installation, *, as_json: bool) -> None:
    entry = {"mcpServers": {"agentmail": place.server(everywhere=True)}}
    lines = [
        "Add this server to the CLI's MCP settings:",
        "",
        *json.dumps(entry, indent=2, ensure_ascii=False).splitlines(),
        "",
        "If it keeps its environment from MCP servers, have it pass these on:",
        "",
        " ".join(place.variables),
        "",
        "Save the rest as agentmail/SKILL.md in its folder of skills, which for many CLIs is ~/.agents/skills:",
        "",
        *place.skill.splitlines(),
    ]
    output.report(as_json, entry | {"variables": place.variables, "skill": place.skill}, *lines)


def _finish_removal(store: Store, changes: list[Change], *, project: bool, dry_run: bool) -> list[str]:
    """Stop the mailmen that nothing needs now, and return what to tell the person."""
    from agentmail.mailman import control
    from agentmail.setup import leftovers

    told = []
    if not project and any(change.action != "unchanged" for change in changes):
        told.append("These are your own settings, so this affects every repository on this machine.")
    stores = [] if dry_run else [store] if project else output.every_store()
    for each in leftovers.needless_mailmen(store, stores):
        try:
            control.stop(each)
            told.append(f"Stopped the mailman that hooks had started for {_short(each.root)}")
        except (AgentmailError, OSError) as error:
            output.tell(f"warning: {each.root}: {explain(error)}")
    return told


def run_setup(
    names: list[str] | None = None,
    project: bool = False,
    dry_run: bool = False,
    remove: bool = False,
    show: bool = False,
    as_json: bool = False,
) -> int:
    """Connect your agent CLIs.

    Each that is installed gets hooks, the MCP server and a skill. Run it once in each repository: it also makes the
    store, without which the hooks do nothing.

    Your other settings, comments, layout, encoding, file modes and links are kept, and a second run changes nothing. It
    exits 1, and sets up the others, if a CLI is too old, has a settings file that cannot be parsed, or has another MCP
    server, skill or plugin called `agentmail`. A version that cannot be read within 10 s counts as current.

    --project names plain `agentmail` if that is on PATH. --remove restores each file to the byte from a private copy,
    or if it has changed since, takes out only our entries. With the last CLI it stops the mailmen that hooks started.

    Examples:
      agentmail setup
      agentmail setup claude --project --dry-run
      agentmail setup --remove
      agentmail setup --print
    """
    from agentmail.store import intake, location, teams

    if show:
        if names or remove or dry_run:
            raise AgentmailError(
                "--print changes nothing and is for any CLI, so give it no name, --remove or --dry-run"
            )
        _print(install.installation(output.store(location.here()), skill.text(), project=project), as_json=as_json)
        return 0
    if unknown := [name for name in names or () if name.lower() not in clis.MODULES]:
        raise AgentmailError(f"{unknown[0]!r} is not a CLI that can be set up; {_CHOICES}")
    wanted = dict.fromkeys(name.lower() for name in names or (clis.MODULES if remove else ()))
    if not (chosen := list(map(clis.named, wanted)) or install.installed()):
        raise AgentmailError(f"none of {', '.join(clis.MODULES)} is on PATH; name one: `agentmail setup NAME`")
    store = output.store(location.here())
    if not (remove or dry_run):
        intake.prepare(store)
        if not store.is_local():
            raise AgentmailError(f"{store.root} is committed to git; delete it, or run `git rm -r --cached .agentmail`")
        teams.note(store.root)
    place = install.installation(store, skill.text(), project=project)
    too_old = {} if remove else versions.too_old(chosen)
    # Every change is made before any is printed, so that a closed stdout cannot leave a CLI out.
    done = {each: _carry_out(each, place, dry_run=dry_run, remove=remove) for each in chosen if each not in too_old}
    undone = {each: _refuse(each, why, place, dry_run=dry_run) for each, why in too_old.items()}
    every_change = [change for changes in done.values() for change in changes]
    told = _finish_removal(store, every_change, project=project, dry_run=dry_run) if remove else []
    try:
        for adapter, changes in (done | undone).items():
            if changes and not as_json:
                output.say(adapter.title)
            for change in changes:
                _report(change, dry_run=dry_run, as_json=as_json)
        for line in told:
            if as_json:
                output.tell(f"note: {line}")
            else:
                output.say(line)
        if done and not (remove or dry_run or as_json):
            _say_what_is_next(store.root, done, project=project)
    except output.OutputFailed as error:
        output.tell(f"note: setup has finished, but {error}")
    return int(bool(too_old) or any(change.fault for change in every_change))


def run_doctor(as_json: bool = False) -> int:
    """Check the set-up, and say why any mail waits.

    It gives the command that mends each fault, and exits 1 if there is one.

    Examples:
      agentmail doctor
    """
    from agentmail.doctor import FAULT, Doctor

    failed = False
    for finding in Doctor(output.store(), skill.text()).examine():
        fix = [f"{'':<16}-> {finding.fix}"] if finding.fix else []
        output.report(as_json, finding._asdict(), f"{finding.level:<6}{finding.topic:<10}{finding.text}", *fix)
        failed |= finding.level == FAULT
    return int(failed)
