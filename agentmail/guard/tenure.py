"""An agent's coming and going: where it works, what it takes over, and how it leaves its files."""

from agentmail.guard import checkouts, marks
from agentmail.guard.marks import Ledger
from agentmail.guard.teammates import Party, Teammates
from agentmail.store import git_head
from agentmail.store.store import Store


def enter(store: Store, agent: Party, folder: str) -> None:
    """Put on record that the agent works in the checkout around this folder."""
    checkout = checkouts.of_folder(store, folder)
    if checkout and not marks.exists(store, agent.token, checkout):
        head = git_head.commit(checkout.root)
        with marks.editing_own(store, agent, checkout) as ledger:
            ledger.heading = ledger.heading._replace(head=head)


def meet_the_others(store: Store, team: Teammates, agent: Party) -> None:
    """Take over what an earlier agent of this name has left, and see that every other agent's edits have copies."""
    others = [each for each in marks.of_others(store, agent.token) if not each.has_lapsed(team)]
    left = [each for each in others if team.is_own(each.owner, agent.token)]
    in_doubt = [each for each in others if (each.heading.is_watched if each in left else each.heading.lacks_copies)]
    if in_doubt:
        from agentmail.guard import review

        review.update(store, team, in_doubt, is_thorough=False)
    for each in left:
        _take_over(store, agent, each)


def _take_over(store: Store, agent: Party, left: Ledger) -> None:
    with marks.editing_own(store, agent, left.checkout) as ledger:
        if present := marks.load(store, left.file):
            ledger.marks.update(present.marks | ledger.marks)
            ledger.heading = ledger.heading._replace(head=present.heading.head, branch=present.heading.branch)
            ledger.save()
            left.remove()


def rest(store: Store, agent: Party, ledgers: list[Ledger]) -> None:
    """Put on record that the files are now as the agent leaves them, also where no edit tool has made them so."""
    for each in ledgers:
        if any(each.checkout.stamp(mark.path) != mark.stamp for mark in each.standing()):
            with marks.editing_own(store, agent, each.checkout) as ledger:
                ledger.heading = ledger.heading._replace(rested_at=store.clock.time())
