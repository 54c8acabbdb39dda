"""When to check. Times go in and come out; nothing here sleeps."""

from agentmail.store.settings import Settings

PATIENCE = 3
"""A steady stream of events puts a check off for at most this many debounce times."""


class Schedule:
    def __init__(self, settings: Settings, now: float, *, watching: bool) -> None:
        self._settings, self.watching = settings, watching
        self._regular = now + self._interval()
        self._burst: tuple[float, float] | None = None  # the first and last event since the last check

    def _interval(self) -> float:
        return self._settings.safety_interval if self.watching else self._settings.poll_interval

    def event(self, at: float, *, urgent: bool = False) -> None:
        if self.watching and urgent:
            self._burst = float("-inf"), at  # as if it had waited for ever
        elif self.watching:
            self._burst = (self._burst[0] if self._burst else at), at

    @property
    def is_gathering(self) -> bool:
        return self._burst is not None

    def fall_back(self, now: float) -> None:
        """Poll from here on. Events may have been lost, so the first poll comes soon."""
        self.watching, self._burst = False, None
        self.hurry(now)

    def hurry(self, now: float) -> None:
        """Bring the next regular check forward, leaving time for whatever is under way to finish."""
        self._regular = min(self._regular, now + 0.5)

    def _settled(self) -> float:
        if self._burst is None:
            return float("inf")
        first, last = self._burst
        return min(last + self._settings.debounce, first + PATIENCE * self._settings.debounce)

    def deadline(self) -> float:
        return min(self._regular, self._settled())

    def take_due(self, now: float) -> str | None:
        """The reason for a check now, if there is one."""
        if now >= self._settled():
            self._burst = None
            return "events"
        if now >= self._regular:
            self._regular = now + self._interval()
            return "timer" if self.watching else "poll"
        return None
