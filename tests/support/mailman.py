"""A real mailman in this process, with a real watch and real panes, whose clock the test turns."""

import threading
import time

from agentmail.mailman.daemon import Mailman
from agentmail.store.settings import Settings
from tests.support.team import eventually


class SteppedMailman:
    def __init__(self, team, clock):
        self.team, self.clock = team, clock
        self.lines, self.checks, self.daemon = [], [], None
        team.mailman_logs.append(self.lines)
        self._seen, self._flushes = set(), 0

    def _log(self, line):
        self.lines.append(line)
        if line.startswith("check ("):
            self.checks.append((line[7:-1], self.clock.elapsed))

    def open(self, leaves_when_unused=False, **settings):
        stepped = self

        class Observed(Mailman):
            def _on_change(self, changes, path):
                super()._on_change(changes, path)
                stepped._seen.add(path)

        self.daemon = Observed(
            self.team.open_store(self.clock),
            Settings(**settings),
            self._log,
            verbose=True,
            leaves_when_unused=leaves_when_unused,
        )
        self.daemon.start()
        self.settle()

    def close(self):
        if self.daemon:
            self.daemon.close()
            self.daemon = None

    def hear(self):
        """Wait until the watcher has passed on all that has happened, by sending a file that is not mail after it."""
        for folder in (self.team.store, self.team.store / "mailboxes"):
            watch = self.daemon.watch
            if watch and not watch.failure():
                self._flushes += 1
                (marker := folder / f".flush-{self._flushes}").touch()
                eventually(lambda: str(marker) in self._seen or watch.failure(), "the watcher reports")  # noqa: B023
                marker.unlink()

    def settle(self):
        self.hear()
        self._step()
        self.hear()
        self._step()

    def _step(self):
        self.daemon.step()
        deadline = time.monotonic() + 60
        while self.daemon.visits.busy:
            assert time.monotonic() < deadline, threading.enumerate()
            self.daemon.step(0.05)

    def pass_time(self, seconds):
        """Turn the clock from one of the mailman's own deadlines to the next, as its loop would sleep."""
        end = round(self.clock.elapsed + seconds, 6)
        self.settle()
        while self.clock.elapsed < end and not self.daemon.stopping:
            self.clock.advance(max(1e-6, min(self.daemon.deadline(), end) - self.clock.elapsed))
            lines = len(self.lines)
            self._step()
            if len(self.lines) != lines:
                self.settle()

    def said(self, words):
        return sum(words in line for line in self.lines)
