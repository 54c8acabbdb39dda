"""Whom an agent shares its store with, for its briefing."""

import os

from agentmail.store import mailbox, names, user_config
from agentmail.store.entries import Entry
from agentmail.store.store import Store


def has_any(store: Store, entry: Entry) -> bool:
    """A lone agent asks at every prompt, so the mailboxes are looked at first."""
    has_other_mailboxes = set(mailbox.keys(store)) - {names.key(entry.name), *names.RESERVED_KEYS}
    may_have_others = os.path.lexists(store.path("mailman.link")) or os.path.lexists(user_config.links_file())
    return bool((has_other_mailboxes or may_have_others) and present(store, entry, asks_the_terminal=False))


def present(store: Store, entry: Entry, *, asks_the_terminal: bool = True) -> list[str]:
    from agentmail.identity import caller
    from agentmail.identity.panes import Panes
    from agentmail.mail.roster import Roster

    own = caller.of_session(store, entry)
    others = Roster(store, own if asks_the_terminal else own._replace(address=None), Panes(store)).agents()
    boxes = mailbox.keys(store)  # a window that has never used its mail may be anything
    return [each.name for each in others if (each.entry.status != "offline" if each.entry else each.key in boxes)]
