"""Telling the person that the guard cannot work."""

import time

from agentmail.guard.tries import Try
from agentmail.store import message, names
from agentmail.store.store import Store


def report(store: Store, token: str, cause: str) -> str:
    """Mail the person once a day for each cause. Return the same words once for each session, for its screen."""
    from agentmail.store import delivery
    from agentmail.store.mailbox import Mailbox

    news = f"The edit guard cannot work, so an agent's work may be lost: {cause}. `agentmail doctor` checks it."
    attempt = Try(store, token, "", "fault", cause)
    if attempt.was_made():
        return ""
    attempt.is_repeated()
    envelope = message.compose(names.MAILMAN, names.PERSON, news, store.clock.time())
    envelope["id"] = message.derived_id(f"guard {time.strftime('%Y%m%d')} {cause}")
    delivery.deliver_once(store, [delivery.Copy(Mailbox(store, names.PERSON_KEY), envelope)])
    return news
