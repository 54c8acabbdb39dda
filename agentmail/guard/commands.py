"""What happens before an agent runs a shell command. Git is asked only if a teammate's mark or mail is in its reach."""

import os

from agentmail.guard import checkouts, globs, losses, marks, shell, threats
from agentmail.guard.checkouts import Checkout, Place
from agentmail.guard.losses import Loss
from agentmail.guard.marks import Mark
from agentmail.guard.shell import UNKNOWN
from agentmail.guard.teammates import Teammates
from agentmail.guard.threats import Changes, Threat
from agentmail.guard.verdict import Actor, Verdict
from agentmail.store import location, message, pins, tasks, tidying
from agentmail.store.store import Store


def before(store: Store, actor: Actor, line: str, folder: str) -> Verdict:
    team = Teammates(store)
    found = filter(None, map(threats.of_call, shell.git_calls(line, folder)))
    at_stake = [loss for threat in found if (loss := _loss(store, actor, team, threat))]
    if not at_stake:
        return Verdict()
    from agentmail.guard import rescue

    return rescue.judge(store, actor, team, line, at_stake)


def _loss(store: Store, actor: Actor, team: Teammates, threat: Threat) -> Loss | None:
    folder, is_unknown, _ = threat.folder.partition(UNKNOWN)
    checkout = checkouts.of_folder(store, folder)
    if checkout is None or location.git_folders(checkout.root) is None or not os.path.isdir(folder):
        return None
    # Where only the shell knows the folder or a path, assume the worst.
    threat = threat._replace(folder=checkout.root if is_unknown else os.path.realpath(folder))
    if any(UNKNOWN in each for each in threat.pathspecs):
        threat = threat._replace(pathspecs=[":/"], may_start_with_a_commit=False)
    reach = _reach(checkout, threat)
    teammates = [each for each in marks.tokens_in(store, checkout) if each != actor.token]
    in_reach: set[Mark] = {mark for token in teammates for place in reach for mark in marks.under(store, token, place)}
    marked = [mark for mark in in_reach if team.live(mark.token)]
    may_take_the_store = Changes.IGNORED in threat.changes and threat.verb != "stage"
    if may_take_the_store and threat.clean_options is None:  # of `git clean`, git itself tells what it would take
        may_take_the_store = not tidying.is_protected(store.location) or location.has_tracked_files(store.location)
    mail = _unread_mail(store) if may_take_the_store and checkouts.is_inside(store.root, checkout.root) else []
    if not (marked or mail):
        return None
    return losses.find(store, actor, checkout, threat, marked, mail)


def _reach(checkout: Checkout, threat: Threat) -> list[Place]:
    """Return paths below which lies all that the command could touch."""
    if not threat.pathspecs or threat.is_forced or any(each.startswith(":") for each in threat.pathspecs):
        return [Place(checkout, "")]
    places = []
    for pathspec in threat.pathspecs:
        while globs.has_wildcard(pathspec):
            pathspec = os.path.dirname(pathspec)
        path = os.path.realpath(os.path.join(threat.folder, pathspec))
        if checkouts.is_inside(path, checkout.root):
            places.append(Place(checkout, checkout.relative(path)))
    return places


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
