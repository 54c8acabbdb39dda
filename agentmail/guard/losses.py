"""Which of the teammates' files, and which mail, a git command would really take. Git itself reads the pathspecs."""

import codecs
import os
from typing import NamedTuple

from agentmail.guard import marks
from agentmail.guard.checkouts import Checkout, Place, is_inside
from agentmail.guard.git import Git
from agentmail.guard.marks import Mark
from agentmail.guard.threats import Changes, Threat
from agentmail.guard.verdict import Actor
from agentmail.store.store import Store


class Loss(NamedTuple):
    threat: Threat
    checkout: Checkout
    marks: list[Mark]
    mail: list[str]
    """The files of unread messages, open tasks and pins."""
    own: list[str]
    """The paths that only the agent itself has edited, among those that the command would take."""


def find(
    store: Store, actor: Actor, checkout: Checkout, threat: Threat, marked: list[Mark], mail: list[str]
) -> Loss | None:
    git = Git(checkout.root)
    if threat.may_start_with_a_commit and git.is_commit(threat.pathspecs[0]):
        rest = threat.after_its_commit()
        return rest and find(store, actor, checkout, rest, marked, mail)
    taken = _changed(git, threat) if threat.clean_options is None else _cleaned(git, checkout, threat)
    keys = {checkout.key(each).rstrip("/") for each in taken}

    def is_taken(path: str) -> bool:
        parts = checkout.key(path).split("/")
        return "" in keys or any("/".join(parts[:end]) in keys for end in range(1, len(parts) + 1))

    theirs = sorted(marks.standing(each for each in marked if is_taken(each.path)))
    mail = [each for each in mail if is_taken(checkout.relative(each))]
    if not (theirs or mail):
        return None
    own = {each.path for each in marks.under(store, actor.token, Place(checkout, "")) if is_taken(each.path)}
    return Loss(threat, checkout, theirs, mail, sorted(own - {each.path for each in theirs}))


def _changed(git: Git, threat: Threat) -> list[str]:
    status = git.status(threat.pathspecs, ignored=Changes.IGNORED in threat.changes, folder=threat.folder)
    return [path for path, letters in status.items() if Changes.of_status(letters) & threat.changes]


def _cleaned(git: Git, checkout: Checkout, threat: Threat) -> list[str]:
    options = threat.clean_options or []
    said = git.output("clean", "--dry-run", *options, "--", *threat.pathspecs, folder=threat.folder)
    named = [line.removeprefix("Would remove ") for line in said.split("\n") if line.startswith("Would remove ")]
    paths = [os.path.normpath(os.path.join(threat.folder, _unquoted(each))) for each in named]
    return [checkout.relative(each) for each in paths if is_inside(each, checkout.root)]


def _unquoted(name: str) -> str:
    """Git writes an unusual name as a string of C."""
    if not name.startswith('"'):
        return name
    return os.fsdecode(codecs.decode(os.fsencode(name[1:-1]), "unicode_escape").encode("latin-1"))
