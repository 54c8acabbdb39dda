"""What happens before an agent runs a shell command."""

import os
from functools import cache

from agentmail.guard import checkouts, git_commands, marks, reservations, shell
from agentmail.guard.git import Git
from agentmail.guard.git_commands import Settings
from agentmail.guard.losses import LONGEST_PATHSPECS, Search
from agentmail.guard.shell import UNKNOWN, TooLong
from agentmail.guard.teammates import Teammates
from agentmail.guard.threats import Changes, Threat, Verb
from agentmail.guard.verdict import Actor, Verdict
from agentmail.store.store import Store

MOST_THREATS = 25
_MOST_FOLDERS = 10


def before(store: Store, actor: Actor, line: str, folder: str, team: Teammates | None = None) -> Verdict:
    team = team or Teammates(store)
    found = _threats(store, actor, line, folder)
    removed = [file for each in found if each.removes_paths for file in _removed_files(store, each)]
    reserved = Verdict()
    if removed:
        from agentmail.guard.edits import Edit

        reserved = Edit(store, actor, removed, team).against_reservations()
    if reserved.refuses:
        return reserved
    search = Search(store, team, actor.token)
    at_stake = [loss for each in found for loss in search.losses(each)]
    if not at_stake:
        return reserved
    from agentmail.guard import rescue

    return rescue.judge(store, actor, team, line, at_stake)


def stashing_folders(store: Store, actor: Actor, line: str, folder: str) -> set[str]:
    """Return the folders in which a line makes an entry of the stash."""
    return {
        each.folder.partition(UNKNOWN)[0] for each in _threats(store, actor, line, folder) if each.verb is Verb.STASH
    }


def _threats(store: Store, actor: Actor, line: str, folder: str) -> list[Threat]:
    """A line that cannot be read quickly is taken to do the worst."""
    settings = _settings(store, actor)
    try:
        calls = dict.fromkeys(shell.git_calls(line, folder))
        found = list(dict.fromkeys(threat for each in calls for threat in git_commands.threats_of(each, settings)))
        if len(found) <= MOST_THREATS:
            return found
    except TooLong:
        pass
    return [Threat(Verb.UNREAD, "", Changes.SEEN, folder=folder)]


def _settings(store: Store, actor: Actor) -> Settings:
    """Return a reader of git's settings, which starts git only for an agent with a teammate."""

    @cache
    def of_folder(folder: str) -> dict[str, str]:
        if of_folder.cache_info().currsize >= _MOST_FOLDERS:
            raise TooLong
        checkout = checkouts.of_folder(store, folder) if os.path.isdir(folder) else None
        listed = Git(checkout.root).answer("config", "--list", "-z") if checkout else ""
        pairs = (each.partition("\n") for each in listed.split("\0"))
        return {name: value if has_value else "true" for name, has_value, value in pairs}

    def read(folder: str, name: str) -> str:
        return of_folder(folder.partition(UNKNOWN)[0]).get(name, "") if marks.has_others(store, actor.token) else ""

    return cache(read)


def _removed_files(store: Store, threat: Threat) -> list[str]:
    """Return the files that `git rm` or `git mv` would take away or make, if any may be reserved."""
    is_known = UNKNOWN not in "".join([threat.folder, threat.target, *threat.pathspecs])
    if not (is_known and os.path.isdir(threat.folder) and reservations.load(store)):
        return []
    fits = sum(map(len, threat.pathspecs)) <= LONGEST_PATHSPECS
    listed = (
        Git(threat.folder).answer("ls-files", "-z", "--", *threat.pathspecs).split("\0") if fits else threat.pathspecs
    )
    sources = [os.path.join(threat.folder, each) for each in listed if each]
    if not threat.target:
        return sources
    target = shell.joined(threat.folder, threat.target)
    names = [os.path.basename(os.path.normpath(each)) for each in threat.pathspecs]
    return sources + ([os.path.join(target, each) for each in names] if os.path.isdir(target) else [target])
