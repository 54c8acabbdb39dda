"""From a CLI's event to its store and its answer, whichever way the event came."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from agentmail.clis.base import Adapter, Event, Fields, Moment, Reply
from agentmail.errors import explain
from agentmail.identity import stores
from agentmail.store import location, tidying
from agentmail.store.store import Store


def find_store(
    adapter: Adapter, conversation: str | None, warn: Callable[[str], None], own: location.Location | None = None
) -> Store | None:
    """Return the store that the session started with, or else `own` or that of its project, if there is one."""
    if place := stores.of_hook(conversation):
        store = Store(place, warn)
        if not os.path.lexists(store.path("format")):
            from agentmail.identity import registry

            registry.restore(store)
    else:
        project = os.environ.get(adapter.project_variable, "")
        if os.path.isdir(project):
            os.chdir(project)
        store = Store(own or location.here(), warn)
    return store if is_usable(store) else None


def without_a_store(adapter: Adapter, event: Event) -> Fields:
    """Return the answer where there is no store. It is empty, unless a CLI starts where one was deleted."""
    where = location.here()
    if event.moment is not Moment.START or not tidying.was_deleted(where):
        return {}
    steps = f"Run `agentmail setup` to make it again, or delete {tidying.shelter_of(where)} to hear no more of it."
    return adapter.render(event, Reply(for_person=f"agentmail: {tidying.news(where)}. {steps}"))


def is_usable(store: Store) -> bool:
    return os.path.isdir(store.root) and store.is_local() and store.exists()


@contextmanager
def answering(store: Store, adapter: Adapter, event: Event) -> Iterator[Fields]:
    """Yield the hook's output, which may be empty. Its mail counts as handed over only if the block ends well."""
    if event.moment is Moment.BEFORE_TOOL or event.by_subagent:  # these need none of the code for mail
        from agentmail.session.guarding import handle
    else:
        from agentmail.session.handler import handle

    try:
        with handle(store, adapter, event) as reply:
            yield adapter.render(event, reply)
    except Exception as error:
        log_failure(store, adapter, error)
        raise


def log_failure(store: Store, adapter: Adapter, error: Exception) -> None:
    from agentmail.mailman.log import Log

    Log(store.root, to_file=True)(f"a hook of {adapter.name} failed: {explain(error)}")
