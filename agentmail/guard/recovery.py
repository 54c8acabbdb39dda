"""Putting copies that were set aside back into their checkout."""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from agentmail.errors import AgentmailError
from agentmail.guard import copies, merging
from agentmail.guard.checkouts import Checkout
from agentmail.guard.copies import Content, Copies, Origin
from agentmail.guard.git import Git
from agentmail.store.store import Store
from agentmail.system import files, typed


class Restored(NamedTuple):
    file: str
    outcome: str
    """`restored`, `merged`, `unchanged`, `conflict` or `skipped`."""


def recover(store: Store, written: str, remake: Callable[[str, str, str], None]) -> Iterator[Restored]:
    """Bring back each file of a folder of copies. One that has changed since is merged, so nothing is lost.

    `remake` is given the path, the branch and the commit of a worktree that has gone.
    """
    top = copies.folder(store)
    folder = os.path.join(top, os.path.basename(os.path.normpath(written)))
    origin = typed.load(Origin, folder + copies.ORIGIN, 2**26)
    if origin is None or not os.path.isdir(folder):
        raise AgentmailError(f"{written!r} is not one of the dated folders in {top}; copies are kept for a week")
    commit = next(filter(None, origin.bases.values()), "").partition(":")[0]
    if commit and not files.names_in(origin.root):
        remake(origin.root, origin.branch, commit)
    source, target = Checkout(folder, "", False), Checkout(origin.root, "", False)
    paths = sorted(source.relative(os.path.join(each, name)) for each, _, names in os.walk(folder) for name in names)
    git = Git(origin.root if os.path.isdir(origin.root) else top)
    bases = git.blobs(origin.bases.values()) if target.is_in_git else {}
    for path in paths:
        if copy := copies.of_file(source, path):
            yield Restored(
                target.absolute(path), _put_back(store, git, target, path, copy, bases.get(origin.bases.get(path, "")))
            )


def _put_back(store: Store, git: Git, target: Checkout, path: str, copy: Content, base: bytes | None) -> str:
    file, present = target.absolute(path), copies.of_file(target, path)
    if not target.has_no_link_on_the_way_to(path) or (present is None and os.path.lexists(file)):
        return "skipped"
    if present is None:
        files.make_folders(os.path.dirname(file))
        with open(
            os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if copy.is_executable else 0o666), "wb"
        ) as new:
            new.write(copy.data)
        return "restored"
    if base and b"\r\n" in present.data and b"\r\n" not in base:  # git changes line ends as it checks a file out
        base = base.replace(b"\n", b"\r\n")
    merged, is_clean = merging.merge(store, git, present.data, base, copy.data)
    if merged == present.data:
        return "unchanged"
    if not is_clean:
        Copies(store).set_aside(Origin(target.root, {}), {path: present})
    files.write_whole(file, merged or b"", keeps_access=True)
    return "conflict" if not is_clean else "restored" if merged == copy.data else "merged"
