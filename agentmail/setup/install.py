"""Giving the agent CLIs their hooks, the MCP server and the skill, and taking them away again."""

import json
import os
import re
import shutil
from typing import NamedTuple

from agentmail import clis, terminals, text
from agentmail.clis.base import Adapter
from agentmail.clis.config import ConfigFile, Installation, Items, OwnFile, SharedFile
from agentmail.errors import AgentmailError, explain
from agentmail.remote import relay_settings
from agentmail.setup import documents, edits, originals
from agentmail.setup.documents import Document, Unparsable
from agentmail.store.store import Store
from agentmail.system import files, process

_LARGEST = 256 * 2**20
_OWN_VARIABLES = ["AGENTMAIL_NAME", "AGENTMAIL_DIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"]


class Change(NamedTuple):
    cli: str
    path: str
    before: bytes | None = None
    after: bytes | None = None
    """None for a file that is not there."""
    pristine: bool = False
    """Whether `before` holds nothing of ours."""
    fault: str = ""
    unloadable: str = ""
    """Why the CLI will load nothing from the file, though we can edit it."""

    @property
    def action(self) -> str:
        if self.fault or self.before == self.after:
            return "failed" if self.fault else "unchanged"
        return "created" if self.before is None else "removed" if self.after is None else "updated"


def installed() -> list[Adapter]:
    return [each for each in clis.every() if shutil.which(each.name) or os.path.isdir(each.home())]


def installation(store: Store, skill: str, *, project: bool) -> Installation:
    # The MCP server may be what starts the mailman, so it needs the relay's variables too.
    variables = [*terminals.variables(), *_OWN_VARIABLES, *relay_settings.VARIABLES]
    own = Installation(process.installed_command(), store.root, skill, variables)
    if not project:
        return own
    # A repository's settings travel to other machines, where our path would mean nothing.
    command = ["agentmail"] if shutil.which("agentmail") else own.command
    return own._replace(command=command, project=store.location.projects[0])


def plan(adapter: Adapter, where: Installation, *, remove: bool = False) -> list[Change]:
    changes = []
    for wanted in adapter.config(where):
        try:
            changes.append(_plan(adapter.name, wanted, where, remove=remove))
        except edits.NotOurs as error:  # our hooks would call that server, and our rules would allow its tools
            return [Change(adapter.name, wanted.path, fault=f"{wanted.path}: {error} and run this again")]
        except Unparsable as error:
            changes.append(
                Change(adapter.name, wanted.path, fault=f"{wanted.path}: {error}; mend it and run this again")
            )
        except OSError as error:
            changes.append(Change(adapter.name, wanted.path, fault=explain(error)))
    return changes


def _plan(cli: str, wanted: ConfigFile, where: Installation, *, remove: bool) -> Change:
    real = os.path.realpath(wanted.path)
    if where.project and not real.startswith(os.path.join(os.path.realpath(where.project), "")):
        raise Unparsable("it is a link that leads out of the repository")
    before = files.read_if_there(real, _LARGEST)
    if isinstance(wanted, OwnFile):
        after = None if remove else text.encode(wanted.content)
        same = before is not None and before.replace(b"\r\n", b"\n") == after  # git may have changed its line ends
        pristine = before is None or b"agentmail setup" not in before
        if before and pristine and not remove:
            raise edits.NotOurs("`setup` did not write it; move it away")
        if remove and pristine:
            after = before
    else:
        without = _edited(wanted, before, remove=True)
        after, same, pristine = without if remove else _edited(wanted, before, remove=False), False, without == before
    if remove and (original := originals.of(real, before)):
        after = original.content
    change = Change(cli, wanted.path, before, before if same else after, pristine)
    if isinstance(wanted, SharedFile) and wanted.path.endswith(".json") and change.after and not remove:
        return change._replace(unloadable=documents.why_not_json(change.after, comments=wanted.allows_comments))
    return change


def is_set_up(adapter: Adapter, store: Store, project: str) -> bool:
    """Tell whether it has our hooks in this worktree, from the user's settings or the worktree's own."""
    own = installation(store, "", project=False)
    places = [own, own._replace(project=project)] if adapter.has_project_hooks else [own]
    paths = (os.path.realpath(adapter.config(each)[0].path) for each in places)
    return any(
        re.search(rb"hook\W+%b\b" % adapter.name.encode(), files.read_or_empty(each, _LARGEST)) for each in paths
    )


def missing_folders(adapter: Adapter, where: Installation) -> list[str]:
    """Return the stores that the CLI's settings name, that it cannot do without, and that have gone."""
    found = []
    for file in adapter.config(where):
        for setting in file.settings if isinstance(file, SharedFile) else ():
            if isinstance(setting, Items) and setting.must_exist:
                listed = documents.reader(file.path)(*setting.path)
                found += [item for item in listed if setting.has_gone(item)] if isinstance(listed, list) else []
    return found


def remake_store(store: Store, adapters: list[Adapter]) -> None:
    """Make the store again if it has gone, and the settings of one of these CLIs still need it."""
    places = [installation(store, "", project=False)]
    places += [places[0]._replace(project=project) for project in store.location.projects]
    if any(store.root in missing_folders(adapter, where) for adapter in adapters for where in places):
        store.make()


def _edited(wanted: SharedFile, before: bytes | None, *, remove: bool) -> bytes | None:
    data = before or b""
    encoding = json.detect_encoding(data)
    try:
        source = data.decode(encoding)
    except UnicodeError:
        raise Unparsable("it is not UTF-8 text") from None
    document: Document = (documents.Toml if wanted.path.endswith(".toml") else documents.Json)(source)
    untouched = document.text
    for setting in wanted.settings:
        (edits.remove if remove else edits.add)(document, setting)
    return before if document.text == untouched else document.text.encode(encoding)


def apply(change: Change, *, remove: bool) -> Change:
    """Returns the change, with its fault if it could not be made."""
    if change.action in ("failed", "unchanged"):
        return change
    real = os.path.realpath(change.path)  # a link into a dotfiles folder stays a link
    try:
        if files.read_if_there(real, _LARGEST) != change.before:
            raise AgentmailError(f"{change.path} was changed meanwhile, as by a running CLI; run this again")
        if change.before is not None and not os.access(real, os.W_OK):
            raise AgentmailError(f"{change.path} is read-only; make it writable, or try --project")
        if change.after is None:
            files.remove(real)
        else:
            if not remove:
                originals.keep(real, change.before, change.after, pristine=change.pristine)
            files.make_folders(os.path.dirname(real))
            files.write_whole(real, change.after, keeps_access=True)
        if remove:
            originals.forget(real)
    except (AgentmailError, OSError) as error:
        return change._replace(fault=explain(error))
    return change
