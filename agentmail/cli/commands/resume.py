"""`agentmail resume`."""

from agentmail.cli import acting, output
from agentmail.team import pausing


def run(as_json: bool = False) -> None:
    """Go on after a pause, or after the loop breaker has stopped an exchange.

    The agents that the pause stopped are woken. Held mail wakes its readers, and every count starts again.

    Examples:
      agentmail resume
    """
    store = output.store()
    done = pausing.resume(store, acting.for_the_log(store))
    lines = [f"Resumed: {done.released} held message(s) released"]
    result: dict[str, object] = {"released": done.released}
    if done.was_paused:
        result["woken"] = done.woken
        lines.append("The pause is lifted" + (f"; waking {', '.join(done.woken)}" if done.woken else ""))
    output.report(as_json, result, *lines)
