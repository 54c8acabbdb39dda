"""How two worktrees' changes bear on each other: which files conflict, and which definitions one has changed.

What was worked out is kept with the versions that it holds for, so a look that finds nothing new starts no git.
"""

import os
from collections.abc import Iterator
from typing import NamedTuple

from agentmail.guard import checkouts, definitions, merging
from agentmail.guard.checkouts import MISSING
from agentmail.guard.definitions import Redefinition, Summary
from agentmail.guard.git import literally
from agentmail.guard.merging import Version
from agentmail.guard.worktrees import Worktree
from agentmail.store.store import Store

_MERGES_A_LOOK = 20
_SUMMARIES_A_LOOK = 300
_MOST_SUCCESSORS = 100
_ON_DISK = "stamp "


class Findings(NamedTuple):
    heads: list[str]
    base: str
    committed: list[dict[str, str]]
    """For each side, the blob of each path that its commits have changed since the base."""
    merges: dict[str, tuple[str, bool]]
    """For each path that both have changed, the versions that were tried and whether they conflict."""
    summaries: list[dict[str, tuple[str, Summary]]]
    """For each side and source file, the version that was read and what it changes."""


class Breakage(NamedTuple):
    """One side has changed a definition, and the other's new lines use its name."""

    changer: Worktree
    path: str
    change: Redefinition
    user: Worktree
    used_in: str


def _with_plain_line_ends(version: Version) -> Version:
    """A checkout may have other line ends than the commit that it came from."""
    return version and version.replace(b"\r\n", b"\n")


class Comparison:
    def __init__(self, store: Store, sides: tuple[Worktree, Worktree], known: Findings | None) -> None:
        self._store, self._sides = store, sides
        self.findings = self._for_these_heads(known)
        self._versions = [self._changed(*each) for each in zip(sides, self.findings.committed, strict=True)]

    def _for_these_heads(self, known: Findings | None) -> Findings:
        heads = [each.head for each in self._sides]
        if known and known.heads == heads:
            return known
        git = self._sides[0].git
        base = git.answer("merge-base", *heads)
        committed = [dict(git.changes(base, head)) if base else {} for head in heads]
        return Findings(heads, base, committed, {}, known.summaries if known and known.base == base else [{}, {}])

    def _changed(self, side: Worktree, committed: dict[str, str]) -> dict[str, str]:
        """Return a name for the version of each changed file: a blob's id, a stamp, or nothing for a deletion."""
        stamps = {path: side.checkout.stamp(path) for path in side.uncommitted} if self.findings.base else {}
        return committed | {path: "" if stamp == MISSING else f"{_ON_DISK}{stamp}" for path, stamp in stamps.items()}

    def _read(self, side: int, paths: list[str]) -> dict[str, tuple[Version, Version]]:
        """Return each file as it was at the base, and as one side has it now."""
        checkout, versions, base = self._sides[side].checkout, self._versions[side], self.findings.base
        names = {path: versions.get(path, f"{self._sides[side].head}:{path}") for path in paths}
        in_git = [name for name in names.values() if name and not name.startswith(_ON_DISK)]
        blobs = self._sides[side].git.blobs([*in_git, *(f"{base}:{path}" for path in paths)]) if paths else {}

        def on_disk(path: str) -> Version:
            if os.path.islink(file := checkout.absolute(path)):
                return os.fsencode(os.readlink(file))
            content = checkout.read(path)
            return f"\0{checkout.stamp(path)[1]}".encode() if content is None else content  # like a binary file

        present = {
            path: on_disk(path) if name.startswith(_ON_DISK) else blobs.get(name) for path, name in names.items()
        }
        return {p: (_with_plain_line_ends(blobs.get(f"{base}:{p}")), _with_plain_line_ends(present[p])) for p in paths}

    # Conflicts

    def conflicts(self) -> list[str]:
        """Return the paths that git could not merge. Of very many, each look tries the next few."""
        (first, second), known = self._versions, self.findings.merges
        # Whether a deleted file has been moved depends on the other files of its side.
        whole = [checkouts.digest(*sorted(each.values())) for each in self._versions]
        tried = {path: f"{first[path] or whole[0]} {second[path] or whole[1]}" for path in first.keys() & second}
        stale = sorted(path for path, versions in tried.items() if known.get(path, ("",))[0] != versions)
        stale = sorted(stale, key=lambda path: path not in known)[:_MERGES_A_LOOK]
        ours, theirs = self._read(0, stale), self._read(1, stale)
        merges = {path: known[path] for path in tried.keys() & known}
        for path in stale:
            merges[path] = tried[path], self._conflicts(path, ours[path][0], ours[path][1], theirs[path][1])
        self.findings = self.findings._replace(merges=merges)
        return sorted(path for path, (_, conflicts) in merges.items() if conflicts)

    def _merge(self, ours: Version, base: Version, theirs: Version) -> merging.Merged:
        return merging.merge(self._store, self._sides[0].git, ours, base, theirs)

    def _conflicts(self, path: str, base: Version, *present: Version) -> bool:
        (our_path, ours), (their_path, theirs) = (self._followed(side, path, base, present[side]) for side in (0, 1))
        if path not in (our_path, their_path) and our_path != their_path:
            return True  # each has moved it elsewhere, or one has moved what the other has deleted
        if self._merge(ours, base, theirs).is_clean:
            return False
        if self._has_had(0, path, base, theirs) or self._has_had(1, path, base, ours):
            return False
        return not self._sides[0].git.answer("check-attr", "merge", "--", path).endswith(": union")

    def _followed(self, side: int, path: str, base: Version, present: Version) -> tuple[str, Version]:
        """Return where a side has the file now, and its content. Like git, this takes half alike for a move."""
        if present is not None or not base:
            return path, present
        others = [each for each, version in self._versions[side].items() if version]
        others.sort(key=lambda each: os.path.basename(each) != os.path.basename(path))
        lines = set(base.splitlines())
        for other, (old, new) in self._read(side, others[:_MOST_SUCCESSORS]).items():
            alike = sum(len(line) + 1 for line in (new or b"").splitlines() if line in lines)
            if old is None and new and 2 * alike >= max(len(base), len(new)):
                return other, new
        return "", None

    def _has_had(self, side: int, path: str, base: Version, change: Version) -> bool:
        """Tell whether a commit of this side has the other's change of a file, as after a squash or a cherry-pick."""
        git, span = self._sides[side].git, f"{self.findings.base}..{self._sides[side].head}"
        ids = [each.blob for each in git.history(span, "--", *literally([path]))][-_MERGES_A_LOOK:]
        blobs = git.blobs(filter(None, ids))
        versions = (_with_plain_line_ends(blobs.get(each)) for each in ids)
        return any(self._merge(each, base, change) == (each, True) for each in versions)

    # Definitions

    def _summaries(self, side: int) -> dict[str, Summary]:
        """Return what each changed source file means. Of very many, each look reads the next few, the newest first."""
        known = self.findings.summaries[side]
        versions = {path: version for path, version in self._versions[side].items() if definitions.language_of(path)}
        stale = [path for path, version in versions.items() if path not in known or known[path][0] != version]
        stale.sort(key=versions.__getitem__, reverse=True)
        kept = {path: known[path] for path in versions.keys() & known}
        for path, (old, new) in self._read(side, stale[:_SUMMARIES_A_LOOK]).items():
            kept[path] = versions[path], definitions.summarise(path, old, new)
        summaries = [kept if each == side else self.findings.summaries[each] for each in (0, 1)]
        self.findings = self.findings._replace(summaries=summaries)
        return {path: summary for path, (_, summary) in kept.items()}

    def breakages(self) -> Iterator[Breakage]:
        summaries = [self._summaries(0), self._summaries(1)]
        for changer, user in ((0, 1), (1, 0)):
            changes = [(path, each) for path, summary in summaries[changer].items() for each in summary.redefined]
            uses = _uses(summaries[user]) if changes else {}
            for path, change in changes:
                for used_in in uses.get((definitions.language_of(path), change.name), ()):
                    yield Breakage(self._sides[changer], path, change, self._sides[user], used_in)

    def still_have_the_old_line(self, found: list[Breakage]) -> list[Breakage]:
        """Leave out those whose user has taken the change over, or has made one of its own."""
        heads = {}
        for side, worktree in enumerate(self._sides):
            for path, (_, present) in self._read(side, [each.path for each in found if each.user is worktree]).items():
                heads[worktree, path] = definitions.heads(path, present)
        return [each for each in found if each.change.old in heads[each.user, each.path]]


def _uses(summaries: dict[str, Summary]) -> dict[tuple[str, str], list[str]]:
    """Return the files whose new lines use each name, by language and name. A file's own new definitions are not."""
    found: dict[tuple[str, str], list[str]] = {}
    for path, summary in summaries.items():
        for name in set(summary.uses.split()) - set(summary.defines.split()):
            found.setdefault((definitions.language_of(path), name), []).append(path)
    return found
