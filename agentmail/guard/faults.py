"""Telling the person what the guard can tell no agent, such as that it cannot work."""

import time

from agentmail.guard.tries import Try
from agentmail.store import message, names
from agentmail.store.store import Store


def report(store: Store, token: str, cause: str) -> str:
    """Mail the person once a day for each cause. Return the same words once for each session, for its screen."""
    news = f"The edit guard cannot work, so an agent's work may be lost: {cause}. `agentmail doctor` checks it."
    attempt = Try(store, token, "", "fault", cause)
    if attempt.was_made():
        return ""
    attempt.is_repeated()
    mail_the_person(store, news, about=cause)
    return news


def mail_the_person(store: Store, news: str, about: str) -> None:
    """Do so at most once a day about one thing."""
    from agentmail.store import delivery
    from agentmail.store.mailbox import Mailbox

    envelope = message.compose(names.MAILMAN, names.PERSON, news, store.clock.time())
    envelope["id"] = message.derived_id(f"guard {time.strftime('%Y%m%d')} {about}")
    delivery.deliver_once(store, [delivery.Copy(Mailbox(store, names.PERSON_KEY), envelope)])
