"""The answer to a command that would take a teammate's work: a refusal first, and a copy before it passes."""

import os
import shlex

from agentmail import text
from agentmail.guard import copies, notices
from agentmail.guard.copies import Copies, Origin
from agentmail.guard.git import LARGEST_FILE
from agentmail.guard.losses import Loss
from agentmail.guard.marks import NoCopy, Owned
from agentmail.guard.teammates import Party, Teammates, listed
from agentmail.guard.threats import Changes, Verb
from agentmail.guard.tries import Try
from agentmail.guard.verdict import Actor, Verdict
from agentmail.store import git_head
from agentmail.store.store import Store

_OWN_PATHS = 20
_OWNERS = 5


def judge(store: Store, actor: Actor, team: Teammates, line: str, losses: list[Loss]) -> Verdict:
    harm = _harm(team, losses)
    destroyed = [each for loss in losses if loss.threat.verb.destroys for each in loss.marks]
    beyond_saving = listed(sorted({each.mark.path for each in destroyed if not _may_be_copied(each)}))
    no_copy = f"No copy can be kept of {beyond_saving}, which git ignores or which is very large."
    if actor.may_be_refused:
        refusal = f"This command would {harm}. {_advice(store, team, losses[0])}".strip()
        if beyond_saving:
            return Verdict(f"{refusal} {no_copy} So the command is refused for as long as it reaches that.", True)
        if not Try(store, actor.token, actor.call, line.strip()).is_repeated(_at_stake(losses), passes_once=True):
            closing = "The command is refused once. If you run the same line again it passes"
            if any(loss.marks or loss.mail for loss in losses):
                closing += f", and a copy of those files is kept first, under {copies.folder(store)}"
            return Verdict(f"{refusal} {closing}", refuses=True)
    folders = _keep_copies(store, losses)
    where = f"A copy from before it is in {', '.join(folders)}" if folders else ""
    _tell_owners(store, f"{actor.name} ran «{text.one_line(line.strip()[:200])}»", losses, where)
    said = [f"This command was let through, though it may {harm}.", beyond_saving and no_copy]
    if any(Changes.IGNORED in loss.threat.changes for loss in losses):  # our notices may go with the store
        said.append("Tell their owners.")
    return Verdict(" ".join(filter(None, [*said, where])))


def _may_be_copied(owned: Owned) -> bool:
    return owned.mark.copy != NoCopy.IGNORED and owned.mark.stamp[1] <= LARGEST_FILE


def _at_stake(losses: list[Loss]) -> set[str]:
    """Return what a refusal names. Mail comes and goes, so it counts as one thing."""
    named = set()
    for loss in losses:
        place = loss.checkout.id
        named |= {f"{each.owner.token} {place} {each.mark.head} {each.mark.key}" for each in loss.marks}
    named |= {each.commit for loss in losses for each in loss.stashed}
    return named | {"mail" for loss in losses if loss.mail}


def _by_owner(losses: list[Loss]) -> dict[Party, list[str]]:
    paths: dict[Party, dict[str, None]] = {}
    for each in (each for loss in losses for each in loss.marks):
        paths.setdefault(each.owner, {})[each.mark.path] = None
    return {owner: list(each) for owner, each in paths.items()}


def _harm(team: Teammates, losses: list[Loss]) -> str:
    owners = list(_by_owner(losses).items())
    parts = [f"the uncommitted edits of {team.described(each)} in {listed(paths)}" for each, paths in owners[:_OWNERS]]
    if len(owners) > _OWNERS:
        parts.append(f"those of {len(owners) - _OWNERS} more agents")
    stashed = [each for loss in losses for each in loss.stashed][:_OWNERS]
    parts += [f"{each.name}, which {team.described(each.owner)} has stashed" for each in stashed if each.owner]
    if mail := {file for loss in losses for file in loss.mail}:
        parts.append(f"{len(mail)} file(s) of unread mail, open tasks and pins")
    verbs = dict.fromkeys(loss.threat.verb for loss in losses)
    return f"{' and '.join(verbs)} {', and '.join(parts)}"


def _advice(store: Store, team: Teammates, loss: Loss) -> str:
    threat, advice = loss.threat, []
    named = {os.path.normpath(os.path.join(threat.folder, each)) for each in threat.pathspecs}
    names_only_theirs = named and named <= {loss.checkout.absolute(each.mark.path) for each in loss.marks}
    if threat.narrower and not names_only_theirs:
        few = loss.own if len(loss.own) <= _OWN_PATHS else []
        own = [os.path.relpath(loss.checkout.absolute(each), threat.folder).replace(os.sep, "/") for each in few]
        paths = text.one_line(shlex.join(own)) or "YOUR_FILES"
        advice.append(f"Name only your own files: `{threat.narrower} {paths}`.")
    elif threat.verb is Verb.SWITCH:
        advice.append("Work in a worktree of your own: `git worktree add`.")
    elif threat.verb is Verb.STASH and not threat.narrower:
        advice.append("Git would stash them by itself, unless you give `--no-autostash`.")
    elif threat.verb is Verb.UNREAD:
        advice.append("Split it into shorter commands.")
    elif loss.stashed:
        advice.append("All worktrees share one stash: find your own entry with `git stash list`, and name it.")
    if loss.mail and threat.clean_options is not None:
        advice.append(f"To spare the mail, use -x with `-e {shlex.quote(os.path.basename(store.root))}`.")
    if owner := next(filter(None, (each.owner for each in (loss.marks or loss.stashed))), None):
        advice.append(f"{'Or ask' if advice else 'Ask'} first: {team.how_to_ask_about(owner)}.")
    return " ".join(advice)


def _keep_copies(store: Store, losses: list[Loss]) -> list[str]:
    """Set the files aside as they are now, and return a folder for each checkout."""
    folders, kept = [], Copies(store)
    for checkout in dict.fromkeys(each.checkout for each in losses):
        here = [each for each in losses if each.checkout == checkout]
        marked = {each.mark.path: each.mark for loss in here for each in loss.marks if _may_be_copied(each)}
        current = {path: mark for path, mark in marked.items() if kept.has(mark) and not mark.has_drifted}
        rest = [*(marked.keys() - current), *(checkout.relative(each) for loss in here for each in loss.mail)]
        if contents := current | {path: content for path in rest if (content := copies.of_file(checkout, path))}:
            bases = {path: mark.base for path, mark in marked.items()}
            folders.append(kept.set_aside(Origin(checkout.root, bases, git_head.branch(checkout.root)), contents))
    return folders


def _tell_owners(store: Store, deed: str, losses: list[Loss], where: str) -> None:
    verbs = " and ".join(dict.fromkeys(loss.threat.verb for loss in losses if loss.marks))
    for owner, paths in _by_owner(losses).items():
        news = f"{deed}, which was to {verbs} your uncommitted edits in {listed(paths)}."
        notices.leave(store, owner.token, f"{news} {where}".strip())
    for loss in losses:
        for each in loss.stashed:
            news = f"{deed}, which was to {loss.threat.verb} an entry of the stash that is yours."
            if each.owner:
                notices.leave(store, each.owner.token, f"{news} `git stash apply {each.commit}` gives it to you.")
