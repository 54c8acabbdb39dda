"""`agentmail resume`."""

from agentmail.cli import output
from agentmail.mail import loop_limit


def run(as_json: bool = False) -> None:
    """Go on after the loop breaker has stopped an exchange.

    The mail that it held wakes its readers, and every count starts again.

    Examples:
      agentmail resume
    """
    from agentmail.mail import unread
    from agentmail.store import mailbox

    store = output.store()
    boxes = [mailbox.Mailbox(store, key) for key in mailbox.keys(store)] if store.exists() else []
    held = sum(unread.survey(box, [file]).looped for box in boxes for file in box.files())
    if boxes:
        store.make()
        loop_limit.resume(store, (each for box in boxes for each in map(box.load, box.files()) if each))
    output.report(as_json, {"released": held}, f"Resumed: {held} held message(s) released")
