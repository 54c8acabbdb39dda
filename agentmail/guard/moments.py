"""What the guard does at each moment of an agent's turn. An agent with no teammate pays for little but its marks."""

from agentmail.guard import checkouts, marks
from agentmail.guard.checkouts import Checkout
from agentmail.guard.teammates import Party, Teammates
from agentmail.guard.verdict import Actor, Verdict
from agentmail.guard.watch import Watch
from agentmail.store.store import Store


class Guard:
    def __init__(self, store: Store, actor: Actor) -> None:
        self._store, self._actor, self._team = store, actor, Teammates(store)
        self._watch = Watch(store, actor, self._team)

    def begin_turn(self, folder: str) -> None:
        self._watch.begin_turn(folder)
        self._compare(asks_git=True)

    def before_edit(self, files: tuple[str, ...]) -> Verdict:
        from agentmail.guard.edits import Edit

        self._watch.look()
        return Edit(self._store, self._actor, files, self._team).before()

    def after_edit(self, files: tuple[str, ...]) -> Verdict:
        from agentmail.guard.edits import Edit

        edit = Edit(self._store, self._actor, files, self._team)
        verdict = edit.after()
        self._watch.look()
        self._compare(list(edit.paths))
        return verdict

    def before_command(self, line: str, folder: str) -> Verdict:
        self._watch.look()
        verdict = Verdict()
        if "git" in line:
            from agentmail.guard import commands

            verdict = commands.before(self._store, self._actor, line, folder, self._team)
        if not verdict.refuses:
            self._watch.begin_command(line)
        return verdict

    def after_command(self, line: str, folder: str, took: float) -> None:
        if call := self._watch.end_command(line, took):
            self._watch.enter(folder)
            if "stash" in line:
                self._claim_stashes(line, folder, call.began)
        self._compare(asks_git=True)

    def after_another_tool(self) -> None:
        self._watch.look()

    def end_turn(self) -> None:
        self._watch.end_turn()

    def _claim_stashes(self, line: str, folder: str, since: float) -> None:
        from agentmail.guard import commands, stashes

        party = Party(self._actor.name, self._actor.token, self._store.clock.time())
        for each in commands.stashing_folders(self._store, self._actor, line, folder):
            if (checkout := checkouts.of_folder(self._store, each)) and checkout.is_in_git:
                stashes.claim(self._store, party, checkout, since)

    def _compare(self, own: list[Checkout] | None = None, *, asks_git: bool = False) -> None:
        """Look for clashes between these checkouts, or all of the agent's, and other worktrees."""
        if marks.are_in_several_checkouts(self._store):
            from agentmail.guard import clashes

            every = [each.checkout for each in marks.of_agent(self._store, self._actor.token)]
            clashes.look(self._store, self._team, every if own is None else own, asks_git=asks_git)
