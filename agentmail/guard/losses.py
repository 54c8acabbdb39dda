"""Which of the teammates' files, and which mail, a git command would really take. Git itself reads the pathspecs."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from agentmail.errors import AgentmailError
from agentmail.guard import checkouts, marks, review, shell, stashes
from agentmail.guard.checkouts import Checkout, is_inside
from agentmail.guard.git import Git
from agentmail.guard.marks import Ledger, Mark, Owned
from agentmail.guard.shell import UNKNOWN
from agentmail.guard.teammates import Teammates
from agentmail.guard.threats import Changes, Threat, Verb
from agentmail.store import git_head, location, message, pins, tasks, tidying
from agentmail.store.store import Store

_MOST_PATHSPECS = 200
LONGEST_PATHSPECS = 20_000


class Loss(NamedTuple):
    threat: Threat
    checkout: Checkout
    marks: list[Owned]
    own: list[str]
    """The paths that only the agent itself has edited, among those that the command would take."""
    mail: list[str]
    """The files of unread messages, open tasks and pins."""
    stashed: list[stashes.Entry]


class Search:
    """Finds the losses of one line's commands, in their order. Git is asked only if something is in their reach."""

    def __init__(self, store: Store, team: Teammates, token: str) -> None:
        self._store, self._team, self._token = store, team, token
        self._own_stashes = 0
        """How many entries the line has pushed so far, and not popped."""
        self._standing: dict[str, list[Owned]] = {}
        self._taken: dict[tuple[Checkout, Threat], list[str]] = {}

    def losses(self, threat: Threat) -> Iterator[Loss]:
        folder, is_unknown, _ = threat.folder.partition(UNKNOWN)
        checkout = checkouts.of_folder(self._store, folder) if os.path.isdir(folder) else None
        folders = checkout and location.git_folders(checkout.root)
        if not (checkout and folders):
            return
        signs = [os.path.join(folders.private, each) for each in threat.only_during]
        if signs and not any(map(os.path.lexists, signs)):
            return
        # Where only the shell knows the folder or a path, assume the worst.
        threat = threat._replace(folder=checkout.root if is_unknown else os.path.realpath(folder))
        threat = threat._replace(pathspecs=tuple(map(shell.for_git, threat.pathspecs)))
        if any(UNKNOWN in each for each in threat.pathspecs):
            threat = threat._replace(pathspecs=(":/",), may_start_with_a_commit=False)
        if threat.verb in (Verb.APPLY, Verb.DROP):
            found = [self._of_stash(checkout, threat)]
        elif threat.worktree:
            found = [self._of_worktree(each, threat) for each in self._worktrees_named(threat)]
        else:
            found = [] if threat.spares_its_own_checkout else [self._in_checkout(checkout, threat)]
            found += [self._in_checkout(each, whole) for each, whole in self._nested(checkout, threat)]
        yield from (each for each in found if each and (each.marks or each.mail or each.stashed))
        if threat.verb is Verb.STASH and threat.narrower and self._team.has_company(self._token):
            self._own_stashes += bool(self._taken_by(checkout, threat, []))

    def _standing_in(self, ledgers: list[Ledger]) -> list[Owned]:
        fresh = [each for each in ledgers if each.file not in self._standing]
        self._standing |= {each.file: [] for each in fresh}
        for each in review.update(self._store, self._team, fresh):
            self._standing[each.file] = [Owned(each.owner, each.checkout, mark) for mark in each.standing()]
        return [owned for each in ledgers for owned in self._standing[each.file]]

    def _taken_by(self, checkout: Checkout, threat: Threat, reach: list[str]) -> list[str]:
        if (checkout, threat) not in self._taken:
            known = self._team.statuses.get(checkout) if _takes_every_change(threat) else None
            asked = _taken(Git(checkout.root), checkout, threat, reach) if known is None else _of_status(known, threat)
            self._taken[checkout, threat] = asked
        return self._taken[checkout, threat]

    def _in_checkout(self, checkout: Checkout, threat: Threat) -> Loss | None:
        reach = _reach(checkout, threat)
        mail = self._mail_in_reach(checkout, threat)
        in_reach = marks.of_others_on(self._store, self._token, checkout, reach if threat.changes else [])
        if not (mail or any(in_reach)):
            return None
        if threat.may_start_with_a_commit and _starts_with_a_commit(Git(checkout.root), threat):
            return self._in_checkout(checkout, threat.after_its_commit())
        if threat.verb is Verb.SWITCH and threat.target in ("HEAD", "@", git_head.branch(checkout.root)):
            return None
        if _takes_every_change(threat):  # the review comes first, since its status may serve for both
            self._standing_in(marks.of_teammates(self._store, self._team, self._token, checkout, [""]))
        is_taken = _Taken(checkout, self._taken_by(checkout, threat, reach))
        ledgers = marks.of_teammates(self._store, self._team, self._token, checkout, is_taken.paths)
        theirs = [each for each in self._standing_in(ledgers) if is_taken(each.mark.path)]
        own = [each for each in marks.of_agent(self._store, self._token) if theirs and each.checkout == checkout]
        own_paths = {mark.path for each in own for mark in each.standing()}
        only_own = set(filter(is_taken, own_paths)) - {each.mark.path for each in theirs}
        mail = [each for each in mail if is_taken(checkout.relative(each))]
        return Loss(threat, checkout, sorted(theirs, key=lambda each: each.mark.path), sorted(only_own), mail, [])

    def _nested(self, checkout: Checkout, threat: Threat) -> Iterator[tuple[Checkout, Threat]]:
        """Yield each checkout inside this one that the command reaches, with what it does there."""
        cleans_them = sum(each == "-f" or each.startswith("--f") for each in threat.clean_options or ()) > 1
        if not (threat.in_submodules or cleans_them):
            return
        inner = [each for each in marks.checkouts_in_use(self._store) if is_inside(each.root, checkout.root)]
        inner = [each for each in inner if each != checkout and each.is_in_git]
        if inner and cleans_them:
            is_taken = _Taken(checkout, _cleaned(Git(checkout.root), checkout, threat))
            threat = threat._replace(changes=Changes.SEEN | Changes.IGNORED, clean_options=None, narrower="")
        else:
            named = _reach(checkout, threat) if threat.spares_its_own_checkout else [""]
            is_taken, inner = _Taken(checkout, named), [each for each in inner if not each.is_linked]
        for each in inner:
            if is_taken(checkout.relative(each.root)):
                yield each, threat._replace(folder=each.root, pathspecs=(), may_start_with_a_commit=False, narrower="")

    def _worktrees_named(self, threat: Threat) -> list[Checkout]:
        """Git takes a worktree's path, or the end of it. One that only the shell knows may be any but the main one."""
        linked = [each for each in marks.checkouts_in_use(self._store) if each.is_linked]
        if UNKNOWN in threat.worktree:
            return linked
        path = os.path.realpath(shell.joined(threat.folder, threat.worktree))
        ending = os.sep + os.path.normpath(threat.worktree)
        return [each for each in linked if each.key(each.root) == each.key(path) or each.root.endswith(ending)]

    def _of_worktree(self, checkout: Checkout, threat: Threat) -> Loss | None:
        """Everything that is uncommitted there goes, so what has no mark counts as well."""
        threat = threat._replace(folder=checkout.root)
        loss = self._in_checkout(checkout, threat) or Loss(threat, checkout, [], [], [], [])
        present = [each.owner for each in marks.every(self._store) if each.checkout == checkout]
        owners = [each for each in present if each.token != self._token and self._team.live(each.token)]
        if owners and Changes.SEEN in threat.changes:
            unmarked = set(Git(checkout.root).status([], ignored=False)) - {each.mark.path for each in loss.marks}
            head = git_head.commit(checkout.root)
            for path in sorted(unmarked):
                mark = Mark(checkout.key(path), path, head, checkout.stamp(path), edited_at=0)
                loss.marks.append(Owned(owners[0], checkout, mark))
        return loss

    def _of_stash(self, checkout: Checkout, threat: Threat) -> Loss | None:
        if self._own_stashes and threat.target == "0":
            self._own_stashes -= 1
            return None
        if not marks.has_others(self._store, self._token):
            return None
        entries = stashes.chosen(stashes.with_owners(self._store, self._team, checkout), threat.target)
        theirs = [each for each in entries if each.owner and not self._team.is_own(each.owner, self._token)]
        return Loss(threat, checkout, [], [], [], theirs)

    def _mail_in_reach(self, checkout: Checkout, threat: Threat) -> list[str]:
        where = self._store.location
        may_take_the_store = Changes.IGNORED in threat.changes and threat.verb is not Verb.STAGE
        if may_take_the_store and threat.clean_options is None:  # of `git clean`, git itself tells what it would take
            may_take_the_store = not tidying.is_protected(where) or location.has_tracked_files(where)
        return _unread_mail(self._store) if may_take_the_store and is_inside(where.root, checkout.root) else []


class _Taken:
    """Tells whether a path is one of these, or lies below one."""

    def __init__(self, checkout: Checkout, paths: Iterable[str]) -> None:
        self._checkout = checkout
        self.paths = [each.rstrip("/") for each in paths]
        self._keys = set(map(checkout.key, self.paths))

    def __call__(self, path: str) -> bool:
        key = self._checkout.key(path)
        return key in self._keys or not self._keys.isdisjoint(["", *checkouts.folders_above(key)])


def _starts_with_a_commit(git: Git, threat: Threat) -> bool:
    """A word that is no file may also be a branch that only a remote has."""
    word = threat.pathspecs[0][:LONGEST_PATHSPECS]
    return bool(git.commit(word) or (len(threat.pathspecs) == 1 and git.commit(f"refs/remotes/origin/{word}")))


def _reach(checkout: Checkout, threat: Threat) -> list[str]:
    """Return paths below which lies all that the command could touch."""
    if not threat.pathspecs or threat.may_start_with_a_commit or any(each[:1] == ":" for each in threat.pathspecs):
        return [""]
    places = []
    for pathspec in threat.pathspecs:
        known = re.split(r"[*?[]", pathspec, maxsplit=1)[0]
        path = os.path.normpath(shell.joined(threat.folder, pathspec if known == pathspec else os.path.dirname(known)))
        if not is_inside(path, checkout.root):
            path = os.path.realpath(path)
        if is_inside(path, checkout.root):
            places.append(checkout.relative(path))
    return places


def _taken(git: Git, checkout: Checkout, threat: Threat, reach: list[str]) -> list[str]:
    """Return the paths that the command would take. Pathspecs that git cannot be asked about take all their reach."""
    if len(threat.pathspecs) > _MOST_PATHSPECS or sum(map(len, threat.pathspecs)) > LONGEST_PATHSPECS:
        return reach
    try:
        return _changed(git, threat) if threat.clean_options is None else _cleaned(git, checkout, threat)
    except AgentmailError:
        if not threat.pathspecs:
            raise
        return reach


def _changed(git: Git, threat: Threat) -> list[str]:
    if threat.changes == Changes.STAGED and not threat.pathspecs:
        return git.staged()
    ignored = Changes.IGNORED in threat.changes
    return _of_status(git.status(threat.pathspecs, ignored=ignored, folder=threat.folder), threat)


def _takes_every_change(threat: Threat) -> bool:
    return not threat.pathspecs and threat.clean_options is None and Changes.TRACKED in threat.changes


def _of_status(status: dict[str, str], threat: Threat) -> list[str]:
    taken = {letters for letters in set(status.values()) if Changes.of_status(letters) & threat.changes}
    return [path for path, letters in status.items() if letters in taken]


def _cleaned(git: Git, checkout: Checkout, threat: Threat) -> list[str]:
    options = threat.clean_options or ()
    said = git.output("clean", "--dry-run", *options, "--", *threat.pathspecs, folder=threat.folder)
    named = [line.removeprefix("Would remove ") for line in said.split("\n") if line.startswith("Would remove ")]
    paths = [os.path.normpath(os.path.join(threat.folder, _unquoted(each))) for each in named]
    return [checkout.relative(each) for each in paths if is_inside(each, checkout.root)]


def _unquoted(name: str) -> str:
    """Git writes an unusual name as a string of C."""
    if not name.startswith('"'):
        return name
    return os.fsdecode(codecs.decode(os.fsencode(name[1:-1]), "unicode_escape").encode("latin-1"))


def _unread_mail(store: Store) -> list[str]:
    """Return the files of mail that waits in a mailbox or to leave for another host, and of tasks and pins."""
    pinned = [store.path(pins.FILE)] if pins.load(store) else []
    return pinned + [
        os.path.join(folder, name)
        for top in ("mailboxes", "relay", tasks.FOLDER)
        for folder, _, names in os.walk(store.path(top))
        if top != "relay" or "outbox" in folder[len(store.root) :].split(os.sep)
        for name in message.mail_among(names)
    ]
