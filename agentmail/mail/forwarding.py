"""Moving the mail of a name that an agent has left to the name that it has now."""

from agentmail.errors import explain
from agentmail.identity import renames
from agentmail.mail import unread
from agentmail.store import entries, handovers, names
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.system import files


def forward(store: Store) -> None:
    """Any process may finish this for one that was killed, and a sender may have raced the rename."""
    try:
        if any(files.is_folder(Mailbox(store, key).folder) for key in renames.forwards(store)):
            with store.lock("recipients"):  # nobody takes up a name meanwhile
                known = entries.load(store)
                for key, name in renames.forwards(store).items():
                    if key not in known:  # or the rename was cut short
                        _move_all(Mailbox(store, key), Mailbox(store, names.key(name)))
    except OSError as error:
        store.warn(f"mail for a name that was left has to wait: {explain(error)}")


def _move_all(old: Mailbox, new: Mailbox) -> None:
    with handovers.editing(old.store, old.key) as listed:  # what the agent was handed stays its own
        moving, listed[:] = listed[:], []
    with handovers.editing(new.store, new.key) as listed:
        listed += moving
    for file in old.in_order():
        claim = old.claim(file)
        if claim is None:
            continue
        with claim:
            if not unread.is_awaited(old.store, claim.envelope):  # a blocked `ask` looks in the old mailbox
                new.make()
                files.link_as_new(old.path(file), new.path(file))
                new.sync()
                files.remove(old.path(file))
                files.wait_until_gone(old.path(file))
    files.remove_if_empty(old.folder)
