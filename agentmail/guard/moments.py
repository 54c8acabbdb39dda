"""What the guard does at each moment of an agent's turn. An agent with no teammate pays for little but its marks."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from agentmail.guard import FOLDER, checkouts, marks, tenure
from agentmail.guard.checkouts import Checkout
from agentmail.guard.marks import Ledger
from agentmail.guard.teammates import Party, Teammates
from agentmail.guard.verdict import Actor, Verdict
from agentmail.store.store import Store

if TYPE_CHECKING:
    from agentmail.guard.watch import Watch


class Guard:
    def __init__(self, store: Store, actor: Actor) -> None:
        self._store, self._actor, self._team = store, actor, Teammates(store)
        self._party = Party(actor.name, actor.token, store.clock.time())

    @cached_property
    def _ledgers(self) -> list[Ledger]:
        """The agent's own, as they were when this hook first needed them."""
        return marks.of_agent(self._store, self._actor.token)

    @property
    def _has_work(self) -> bool:
        """Whether it has marks, or any agent may have an entry of the stash."""
        return not all(each.is_empty for each in self._ledgers) or os.path.lexists(self._store.path(FOLDER, "stashes"))

    @cached_property
    def _watch(self) -> "Watch | None":
        """None for an agent that has no teammate, and no copies from a time when it had one."""
        has_copies = any(each.heading.is_watched for each in self._ledgers)
        if not (has_copies or self._team.has_company(self._actor.token) or self._has_work_of_others()):
            return None
        from agentmail.guard.watch import Watch

        return Watch(self._store, self._actor, self._team)

    def _has_work_of_others(self) -> bool:
        return any(each.heading.is_watched for each in marks.of_others(self._store, self._actor.token))

    def look(self) -> None:
        if self._has_work and self._watch:
            self._watch.look()

    def begin_turn(self, folder: str) -> None:
        tenure.meet_the_others(self._store, self._team, self._party)
        self._enter(folder)
        if self._watch:
            self._watch.forget_unfinished_commands()
        self.look()
        self._compare(asks_git=True)

    def before_edit(self, files: tuple[str, ...]) -> Verdict:
        from agentmail.guard.edits import Edit

        self.look()
        return Edit(self._store, self._actor, files, self._team).before()

    def after_edit(self, files: tuple[str, ...]) -> Verdict:
        from agentmail.guard.edits import Edit

        edit = Edit(self._store, self._actor, files, self._team)
        verdict = edit.after()
        if edit.lacks_copies:  # otherwise the look before this edit is recent enough
            self.look()
        self._compare(list(edit.paths))
        return verdict

    def before_command(self, line: str, folder: str) -> Verdict:
        self.look()
        verdict = Verdict()
        if "git" in line:
            from agentmail.guard import commands

            verdict = commands.before(self._store, self._actor, line, folder, self._team)
        if self._watch and not verdict.refuses:
            self._watch.begin_command(line)
        return verdict

    def after_command(self, line: str, folder: str, took: float) -> None:
        if self._watch:
            call = self._watch.end_command(line, took)
            self._enter(folder)
            if "stash" in line:
                self._claim_stashes(line, folder, call.began)
        self._compare(asks_git=True)

    def end_turn(self) -> None:
        if self._has_work and self._watch:
            self._watch.forget_unfinished_commands()
        self.look()
        tenure.rest(self._store, self._party, self._ledgers)

    def _enter(self, folder: str) -> None:
        if not any(each.checkout.root == folder for each in self._ledgers):
            tenure.enter(self._store, self._party, folder)

    def _claim_stashes(self, line: str, folder: str, since: float) -> None:
        from agentmail.guard import commands, stashes

        for each in commands.stashing_folders(self._store, self._actor, line, folder):
            if (checkout := checkouts.of_folder(self._store, each)) and checkout.is_in_git:
                stashes.claim_new(self._store, self._party, checkout, since)

    def _compare(self, own: list[Checkout] | None = None, *, asks_git: bool = False) -> None:
        """Look for clashes between these checkouts, or all of the agent's, and other worktrees."""
        if marks.are_in_several_checkouts(self._store):
            from agentmail.guard import clashes

            every = [each.checkout for each in marks.of_agent(self._store, self._actor.token)]
            clashes.look(self._store, self._team, every if own is None else own, asks_git=asks_git)
