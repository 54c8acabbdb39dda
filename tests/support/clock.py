import time

from agentmail.system.clock import Clock


class FakeClock(Clock):
    """Stands still until turned. It starts at the real time, so that files' ages make sense."""

    def __init__(self):
        self.start, self.elapsed = time.time(), 0.0

    def time(self):
        return self.start + self.elapsed

    def monotonic(self):
        return self.elapsed

    def wait(self, event, seconds):
        self.advance(seconds)
        return False

    def advance(self, seconds):
        self.elapsed = round(self.elapsed + seconds, 6)
