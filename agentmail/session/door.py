"""The one door for hooks: from a CLI's event to its store and its answer.

A hook's own process, a companion and a plugin's bridge all come through `answer`.
"""

import json
import os
import re
import sys
import zlib
from collections.abc import Callable

from agentmail import text
from agentmail.clis.base import Adapter
from agentmail.clis.events import Event, Fields, Moment, Reply
from agentmail.errors import explain
from agentmail.identity import stores
from agentmail.session import enrolment
from agentmail.session.enrolment import Found
from agentmail.store import location
from agentmail.store.store import Store

WAKES_BY_EXIT = 2
"""The exit code with which a hook that waits wakes its CLI."""


def name_of(adapter: Adapter, conversation: str) -> str:
    """Return the name of the socket that the launcher tries for this conversation, or nothing where it tries none."""
    has_a_launcher = sys.platform == "linux" and hasattr(sys, "agentmail_installed")
    return f"{adapter.name}-{conversation}" if has_a_launcher and re.fullmatch(r"(?a)[\w-]{1,64}", conversation) else ""


def parse(adapter: Adapter, data: bytes, hook: str) -> Event | None:
    """Raises ValueError for what is no event at all. `hook` is the command that the CLI has run."""
    fields = json.loads(text.decode(data, "replace"))
    if not isinstance(fields, dict):
        raise ValueError("the event is not an object")
    event = adapter.parse(fields)
    return event and event._replace(digest=str(zlib.crc32(data)), hook=hook)


def find_store(
    adapter: Adapter, conversation: str | None, warn: Callable[[str], None], own: location.Location | None = None
) -> Store | None:
    """Return the store that the session started with, or else `own` or that of its project, if there is one."""
    if place := stores.of_hook(conversation):
        store = Store(place, warn)
        if not os.path.lexists(store.path("format")):
            from agentmail.identity import recovery

            recovery.restore(store)
    else:
        project = os.environ.get(adapter.signs.project_variable, "")
        if os.path.isdir(project):
            os.chdir(project)
        store = Store(own or location.here(), warn)
    return store if is_usable(store) else None


def is_usable(store: Store) -> bool:
    return os.path.isdir(store.root) and store.is_local() and store.exists()


def answer(
    store: Store, adapter: Adapter, event: Event, write: Callable[[Fields], object], found: Found | None = None
) -> Found | None:
    """Write the hook's output, which may be empty, and return its session. Mail is handed over only if that works."""
    try:
        from agentmail.session import guarding

        if event.moment is Moment.BEFORE_TOOL or event.by_subagent:  # these need none of the code for mail
            held = found.held if found else enrolment.known_session(store, adapter, event)
            write(adapter.render(event, guarding.reply(store, adapter, event, held) if held else Reply()))
            return held and Found(held)
        from agentmail.session.handler import handle

        found = found or enrolment.find(store, adapter, event)
        if found is None:
            write(adapter.render(event, Reply()))
            return None
        fault = guarding.observe(store, event, found.held)
        with handle(store, adapter, event, found) as reply:
            write(adapter.render(event, reply._replace(for_person=f"{reply.for_person} {fault}".strip())))
        return found
    except Exception as error:
        log_failure(store, adapter, error)
        raise


def log_failure(store: Store, adapter: Adapter, error: Exception) -> None:
    from agentmail.mailman.log import Log

    Log(store.root, to_file=True)(f"a hook of {adapter.name} failed: {explain(error)}")
