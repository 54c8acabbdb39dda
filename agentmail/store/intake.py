"""Opening a store, and taking in the mail that other programs have left in their own ways."""

import os

from agentmail import text
from agentmail.errors import explain
from agentmail.store import message, names
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.system import files


def prepare(store: Store) -> None:
    """Make the store ready to be written."""
    store.make()
    take_in(store)


def take_in(store: Store) -> None:
    """A fault here is a warning: one agent's old file must not stop everybody's mail."""
    with os.scandir(store.path("mailboxes")) as found:
        candidates = [entry for entry in found if entry.name[0] != "."]
    for entry in candidates:
        try:
            if entry.is_dir(follow_symlinks=False):
                if not names.is_key(entry.name):
                    _adopt(store, entry.path)
            elif entry.name.endswith(".jsonl") and entry.stat(follow_symlinks=False).st_size:
                from agentmail.store.go_import import import_file

                import_file(store, entry.path)
        except OSError as error:
            store.warn(f"the mail in {entry.path} has to wait: {explain(error)}")


def _adopt(store: Store, folder: str) -> None:
    """Move mail that was dropped under a name as people spell it, such as `Bob/`, into that name's mailbox."""
    mailbox = Mailbox(store, names.of_folder(text.from_system(os.path.basename(folder))))
    if files.identity(folder) == files.identity(mailbox.folder):
        return  # this disk ignores case
    mailbox.make()
    if dropped := sorted(message.mail_among(files.names_in(folder))):
        with store.lock("intake"):
            for file in dropped:
                source = os.path.join(folder, file)
                if store.has(source):
                    taken = store.has(mailbox.path(file))
                    files.replace(source, mailbox.path(f"{file[:-5]}~{message.new_id()}.json" if taken else file))
