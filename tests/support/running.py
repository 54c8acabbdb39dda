"""A mailman as a process of its own, and what it has logged."""

import threading

from tests.support.team import eventually


class Running:
    def __init__(self, team, *, before=(), **settings):
        env = {f"AGENTMAIL_{name.upper()}": str(value) for name, value in settings.items()}
        self.process, self.lines = team.start(None, "mailman", "--verbose", env=env, before=before), []
        team.mailman_logs.append(self.lines)
        threading.Thread(target=self._listen, args=[self.process.stdout], daemon=True).start()
        self.process.stdout = None  # ours now: closing it under the thread would block
        self.until("check (start)")

    def _listen(self, stream):
        with stream:
            for line in stream:
                self.lines.append(line.decode().removeprefix("[mailman] ").rstrip("\n"))

    def said(self, words):
        return sum(words in line for line in self.lines)

    def until(self, words, times=1):
        try:
            eventually(lambda: self.said(words) >= times or self.process.poll() is not None, words, 60)
        finally:
            assert self.said(words) >= times, (words, self.lines)
