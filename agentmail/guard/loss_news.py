"""The news of edits that have vanished, with the command that brings them back."""

import os

from agentmail import text
from agentmail.guard import faults, marks, notices, review
from agentmail.guard.copies import Copies, Origin
from agentmail.guard.marks import Ledger, Mark, State
from agentmail.guard.teammates import Teammates, listed
from agentmail.store import names
from agentmail.store.store import Store

_ROOM_FOR_PATHS = 600  # a notice is cut at its end, where the command stands
_PERHAPS_MEANT = f"Unless a command of yours did it, the person ({names.PERSON}) may have meant it."

Period = tuple[float, float]


def tell_owner(store: Store, ledger: Ledger, lost: list[Mark], cause: str, *, is_stashed: bool = False) -> None:
    """With no cause, the person may have meant it."""
    news = [_vanished(ledger, lost, "Your uncommitted edits", cause)]
    news += ["Git's stash has them."] if is_stashed else []
    if not cause:
        news.append(_PERHAPS_MEANT)
        news.append(f"Ask before you {'restore' if any(each.has_copy for each in lost) else 'redo'} them.")
    notices.leave(store, ledger.owner.token, text.one_line(" ".join([*news, *_remedy(store, ledger, lost)])))


def of_stash(commit: str, maker: str, culprit: str) -> str:
    """Git keeps the commit of a dropped entry for two weeks."""
    news = f"An entry that {maker} put into git's stash has been popped or dropped"
    cause = f" during a command of {culprit}." if culprit else f". {_PERHAPS_MEANT} Ask before you restore it."
    remedy = f"If its changes are missing, this brings them back: `git stash apply {commit}`."
    return text.one_line(f"{news}{cause} {remedy}")


def tell_person(store: Store, team: Teammates, ledgers: list[Ledger], cause: str, within: Period) -> list[str]:
    """Mail the person, once, of the losses in that period, whose owners cannot be told now. Return the same news."""
    told = []
    for stale in review.update(store, team, [each for each in ledgers if each.heading.is_watched], is_thorough=False):
        if not _unreported(stale, within):
            continue
        with marks.editing(store, [stale]) as present:
            for ledger in present:
                if lost := _unreported(ledger, within):
                    whose = f"The uncommitted edits of {team.described(ledger.owner)}"
                    sentences = [_vanished(ledger, lost, whose, cause), *_remedy(store, ledger, lost)]
                    news = text.one_line(" ".join(sentences))
                    faults.mail_the_person(store, news, about=news)
                    ledger.marks.update({each.key: each._replace(reported=each.vanished_at) for each in lost})
                    told.append(news)
    return told


def _unreported(ledger: Ledger, within: Period) -> list[Mark]:
    start, end = within
    vanished = (each for each in ledger.marks.values() if each.state is State.VANISHED)
    return [each for each in vanished if each.reported != each.vanished_at and start <= each.vanished_at <= end]


def _vanished(ledger: Ledger, lost: list[Mark], whose: str, cause: str) -> str:
    paths = listed(sorted(each.path for each in lost))[:_ROOM_FOR_PATHS]
    root = ledger.checkout.root
    news = f"{whose} in {paths} have vanished from {root}{cause and ' '}{cause}."
    return news if os.path.isdir(root) else f"{news} That folder has been removed."


def _remedy(store: Store, ledger: Ledger, lost: list[Mark]) -> list[str]:
    """Set the copies aside, and say how to get them."""
    kept, said = Copies(store), []
    if contents := {each.path: each for each in lost if kept.has(each)}:
        origin = Origin(ledger.checkout.root, {each.path: each.base for each in lost}, ledger.heading.branch)
        said.append(f"This brings them back: {_how_to_recover(kept.set_aside(origin, contents))}.")
    if uncopied := sorted(each.path for each in lost if each.path not in contents):
        said.append(f"There is no copy of {listed(uncopied)}.")
    return said


def _how_to_recover(folder: str) -> str:
    """Single quotes and forward slashes suit both of the shells that agents have on Windows."""
    import shlex

    return f"`agentmail recover {shlex.quote(folder.replace(os.sep, '/'))}`"
