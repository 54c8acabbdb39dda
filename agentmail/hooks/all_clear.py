"""Writing down when a working session's hooks round a tool call have nothing to do, for `shortcut.py` to check.

The note holds conditions and no verdict, so it cannot go stale. Whatever gives such a hook work must break one.
"""

import marshal
import os
from contextlib import suppress

from agentmail import text
from agentmail.clis.base import Adapter, Event, Moment
from agentmail.guard import notices
from agentmail.hooks import enrolment
from agentmail.identity import backups
from agentmail.identity.sessions import Held
from agentmail.store import abort, entries, handovers, pause
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.version import __version__


def is_plainly_at_work(held: Held) -> bool:
    """Tell whether a tool call would change nothing in the session's entry."""
    entry, session = held
    return entry.status == "work" and not (session.stops or session.at_dialog or session.halted)


def _words_by_event(adapter: Adapter) -> dict[bytes, list[bytes]]:
    """Return the events round a tool call, each with the words that may make it the guard's business."""
    of_edits = [text.encode(each) for each in adapter.signs_of_an_edit()]
    words = {Moment.TOOL: of_edits, Moment.BEFORE_TOOL: [*of_edits, b"git"]}
    return {text.encode(name): words[moment] for name, moment in adapter.events.items() if moment in words}


def leave(store: Store, adapter: Adapter, event: Event) -> None:
    held = enrolment.known_session(store, adapter, event)
    if not (held and held.session.is_placed and is_plainly_at_work(held)):
        return
    mailbox = Mailbox.of(store, held.entry.name)
    absent = [store.path(pause.FILE), store.path(abort.FILE), handovers.path(store, mailbox.key)]
    empty = [mailbox.folder, notices.folder(store, held.session.token)]
    entry = store.path(entries.FILE), text.encode(entries.line(held.entry))
    note = marshal.dumps(((__version__, adapter.name), _words_by_event(adapter), absent, empty, *entry))
    path = backups.listed_as(store, held.session).all_clear
    with suppress(OSError):
        files.write(staged := f"{path}.{os.getpid()}", note, how=os.O_TRUNC, durable=False)
        files.replace(staged, path)
