"""Whose command has changed a file, as one agent's hook can tell from the time of the change."""

from functools import cached_property

from agentmail.guard import FOLDER
from agentmail.guard.calls import Call, Journal
from agentmail.guard.checkouts import Checkout
from agentmail.guard.git import Git
from agentmail.guard.intent import Intent
from agentmail.guard.teammates import Teammates
from agentmail.store import git_head
from agentmail.store.store import Store
from agentmail.system import files


class Blame:
    def __init__(self, store: Store, team: Teammates, token: str, ended: Call | None = None, line: str = "") -> None:
        """`ended` is the agent's command that has just ended, and `line` its text."""
        self._store, self._team, self._token = store, team, token
        self._ended, self._intent = ended, Intent(line)
        self._now = store.clock.time()
        self._commits: dict[Checkout, dict[str, str]] = {}
        self._culprits: dict[float, tuple[float, str]] = {}

    def is_own(self, checkout: Checkout, old_head: str, path: str, moment: float) -> bool:
        """Tell whether the command that has just ended made the change which this file had at that moment."""
        call = self._ended
        if call is None or not call.spans(moment, self._now):
            return False
        if self._intent.names(path):
            return True
        if not self.may_be_own(moment):
            return False
        return call.is_brief(self._now) or self._intent.discards(path) or path in self.committed(checkout, old_head)

    def has_used_the_stash(self, moment: float) -> bool:
        """Tell whether the command that has just ended took an entry off the stash, which changed at that moment."""
        if self._ended is None or not self._ended.spans(moment, self._now):
            return False
        return self._intent.unstashes or (self._ended.is_brief(self._now) and self.may_be_own(moment))

    def may_be_own(self, moment: float) -> bool:
        return self._is_likeliest([self._ended] if self._ended else [], moment)

    def may_be_of_a_running_command(self, moment: float) -> bool:
        return self._is_likeliest(self._running, moment)

    def culprit(self, moment: float) -> str:
        """Return the teammate whose command explains a change at this moment, or nothing."""
        return self._latest_of_others(moment)[1]

    def committed(self, checkout: Checkout, old_head: str) -> dict[str, str]:
        """Return the files of the commits that were made during the command which has just ended."""
        if self._ended and checkout not in self._commits:
            head = git_head.commit(checkout.root)
            selection = ("--no-merges", f"--since=@{int(self._ended.began)} +0000", head, f"^{old_head}", "--")
            has_moved = old_head and head and old_head != head
            self._commits[checkout] = dict(Git(checkout.root).history(*selection)) if has_moved else {}
        return self._commits.get(checkout, {})

    def _is_likeliest(self, calls: list[Call], moment: float) -> bool:
        """Where a teammate's command explains a change too, it is that of the one which began later."""
        own = [each.began for each in calls if each.explains(moment, self._now)]
        return bool(own) and max(own) >= self._latest_of_others(moment)[0]

    @cached_property
    def _running(self) -> list[Call]:
        return Journal(self._store, self._token).running()

    @cached_property
    def _calls_of_others(self) -> list[tuple[str, Call]]:
        tokens = set(files.names_in(self._store.path(FOLDER, "calls"))) - {self._token}
        named = {token: self._team.name(token) or "an agent that has ended" for token in tokens}
        return [(name, call) for token, name in named.items() for call in Journal(self._store, token).calls()]

    def _latest_of_others(self, moment: float) -> tuple[float, str]:
        if moment not in self._culprits:
            found = [(call.began, name) for name, call in self._calls_of_others if call.explains(moment, self._now)]
            self._culprits[moment] = max(found, default=(0, ""))
        return self._culprits[moment]
