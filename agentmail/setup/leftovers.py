"""What `setup --remove` does once the hooks have gone: it stops the mailmen that they started."""

from collections.abc import Iterator

from agentmail import clis, terminals
from agentmail.identity.panes import Panes, recorded
from agentmail.setup import install
from agentmail.store import entries, mailman_lock
from agentmail.store.store import Store


def _is_set_up(store: Store, *, project: bool) -> bool:
    place = install.installation(store, "", project=project)
    return any(not change.pristine for adapter in clis.every() for change in install.plan(adapter, place, remove=True))


def _has_a_run(store: Store) -> bool:
    """Tell whether an agent runs in a pane that started the mailman with no hook."""
    panes = Panes(store)
    for entry in entries.load_or_none(store).values():
        address = recorded(store, entry)
        kind = address.server.kind if address else ""
        if kind in terminals.BACKENDS and terminals.backend(kind).starts_a_mailman and not panes.has_closed(entry):
            return True
    return False


def needless_mailmen(here: Store, stores: list[Store]) -> Iterator[Store]:
    """Yield those of the stores whose mailman was started by hooks that no CLI has any more."""
    if _is_set_up(here, project=False):
        return
    for store in filter(mailman_lock.was_started_for_agents, stores):
        if not (_is_set_up(store, project=True) or _has_a_run(store)):
            yield store
