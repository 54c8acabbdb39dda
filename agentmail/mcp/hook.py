"""The unlisted tool with which a CLI runs a hook in this process."""

import json
import os
import threading
import zlib

from agentmail import clis
from agentmail.clis.base import Adapter, Fields, text_field
from agentmail.errors import AgentmailError
from agentmail.hooks import dispatch
from agentmail.store import location
from agentmail.store.store import Store

_found: dict[str, tuple[Store, int]] = {}
"""Each conversation's store, and its anchor then. Finding one takes as long as the rest of a hook."""


def _store_of(adapter: Adapter, conversation: str, own: Store) -> Store | None:
    store, anchor = _found.get(conversation, (None, 0))
    if store and location.anchor(store.location) == anchor and dispatch.is_usable(store):
        return store
    store = dispatch.find_store(adapter, conversation, own.warn, own.location)
    if store:
        _found[conversation] = store, location.anchor(store.location)
    return store


def answer(own: Store, arguments: Fields, meta: Fields, cancelled: threading.Event) -> Fields:
    """Return the hook's output. Its mail is by then on record as handed over, since the next event may come at once."""
    name = text_field(arguments, "cli")
    if name not in clis.MODULES:
        raise AgentmailError("this tool takes a CLI's event; `agentmail setup` installs the hooks that call it")
    adapter = clis.named(name)
    event = adapter.parse(adapter.fields_of_call(arguments, meta))
    store = _store_of(adapter, event.conversation, own) if event else None
    if event is None or store is None:
        return {}
    event = event._replace(digest=str(zlib.crc32(json.dumps(arguments).encode())), hook=os.urandom(4).hex())
    with dispatch.answering(store, adapter, event) as output:
        if cancelled.is_set():
            raise AgentmailError("its CLI stopped waiting for the answer")
    return output
