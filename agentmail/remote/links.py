"""Links between the stores of this machine. They are in the user's own config, so no repository can bring one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

from agentmail import text
from agentmail.errors import AgentmailError, explain
from agentmail.remote.relay_settings import LABEL_RULE, is_label, tidied
from agentmail.store import location, mailman_lock, toml_file, user_config
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.system.lock import Lock

TEAM = "agentmail-links"
"""Linked stores are the hosts of this team, in the outbox."""
_HEADING = "# Written by `agentmail link`. Each table joins two stores, under the names that they call each other.\n"

_Pair = dict[str, str]
"""The folders of two stores, by their names."""


class Link(NamedTuple):
    """A link as one of its stores sees it."""

    name: str
    root: str
    own_name: str
    """What the other store calls this one."""

    def open(self, here: Store) -> Store:
        """Return the other store, or raise if it can take no mail."""
        there = here.at(location.of_store_or_project(self.root))
        if not there.exists():
            again = f"if it has moved, run `agentmail link PATH --as {self.name}`"
            raise AgentmailError(f"the store of {self.name} has moved or gone from {self.root}; {again}")
        if not there.is_local():
            raise AgentmailError(f"the store of {self.name} is a copy, or is committed; run `agentmail doctor` there")
        return there

    def trouble(self, here: Store) -> str | None:
        """Say why no mail crosses. Either store's mailman carries it."""
        try:
            there = self.open(here)
            if mailman_lock.is_taken(here) or mailman_lock.is_taken(there):
                return None
        except (AgentmailError, OSError) as error:
            return explain(error)
        return f"no mailman runs to carry mail to {self.name} (start one with `agentmail mailman --daemon`)"


def _is_pair(table: object) -> bool:
    if not isinstance(table, dict) or len(table) != 2:
        return False
    return all(is_label(name) and isinstance(root, str) and os.path.isabs(root) for name, root in table.items())


def _load() -> list[_Pair]:
    path = user_config.links_file()
    if not (os.path.isabs(path) and os.path.exists(path)):
        return []
    pairs = toml_file.read(os.path.realpath(path), 'web = "/src/web/.agentmail"').get("link", [])
    if not isinstance(pairs, list) or not all(map(_is_pair, pairs)):
        raise AgentmailError(f'{path}: each [[link]] must have two lines like: web = "/src/web/.agentmail"')
    return pairs


def _seen_from(root: str, pairs: list[_Pair]) -> dict[str, Link]:
    found = {}
    for pair in pairs:
        for (own_name, own_root), (name, far_root) in zip(pair.items(), reversed(pair.items()), strict=True):
            if own_root == root != far_root:
                found[name] = Link(name, far_root, own_name)
    return found


def of(store: Store) -> dict[str, Link]:
    return _seen_from(store.root, _load())


def of_or_none(store: Store) -> dict[str, Link]:
    """A damaged file stops no mail within the store."""
    try:
        return of(store)
    except (AgentmailError, OSError) as error:
        store.warn(f"no link is used: {explain(error)}")
        return {}


@contextmanager
def _editing() -> Iterator[list[_Pair]]:
    import tomlkit

    path = os.path.realpath(user_config.links_file())
    files.make_folders(os.path.dirname(path))
    with Lock(f"{path}.lock", transient=True):
        yield (pairs := _load())
        files.write_whole(path, text.encode(_HEADING + tomlkit.dumps({"link": pairs})))
        files.sync_folder(os.path.dirname(path))


def _folder(root: str) -> str:
    """Return the store's repository, or the store itself if the user has placed it."""
    return os.path.dirname(root) if os.path.basename(root) == location.FOLDER else root


def _folder_name(root: str) -> str:
    return tidied(os.path.basename(_folder(root)))


def chosen_name(root: str, written: str | None) -> str:
    """Return what a store is to be called: as written, or else after its folder."""
    name = _folder_name(root) if written is None else written.strip().lower()
    if not is_label(name):
        what = "its folder's name" if written is None else repr(written[:70])
        raise AgentmailError(f"{what} cannot name a link; give --as with {LABEL_RULE}")
    return name


def _drop(pairs: list[_Pair], *roots: str) -> None:
    pairs[:] = [pair for pair in pairs if set(pair.values()) != set(roots)]


def _is_in_use(link: Link | None) -> bool:
    return link is not None and os.path.isdir(_folder(link.root))


def add(own_root: str, far_root: str, name: str) -> Link:
    """Join two stores. A name passes to the new link from a store that has moved or gone, with the mail that waits."""
    with _editing() as pairs:
        known = _seen_from(own_root, pairs).values()
        earlier = [each for each in known if each.name == name or each.root == far_root]
        if taken := next((each for each in earlier if each.root != far_root and _is_in_use(each)), None):
            raise AgentmailError(f"{name} is already the name of {taken.root}; give this one another with --as NAME")
        for each in earlier:
            _drop(pairs, own_root, each.root)
        theirs = _seen_from(far_root, pairs)
        stem = earlier[0].own_name if earlier else _folder_name(own_root)[:58].rstrip(".") or "repository"
        candidates = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        own_name = next(each for each in candidates if each != name and not _is_in_use(theirs.get(each)))
        if own_name in theirs:
            _drop(pairs, far_root, theirs[own_name].root)
        pairs.append({own_name: own_root, name: far_root})
    return Link(name, far_root, own_name)


def remove(own_root: str, link: Link) -> None:
    with _editing() as pairs:
        _drop(pairs, own_root, link.root)
