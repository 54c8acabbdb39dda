"""The answer to a command that would take a teammate's work: a refusal first, and a copy before it passes."""

import os
import shlex
import shutil
import tempfile
import time
from contextlib import suppress

from agentmail import text
from agentmail.guard import notices
from agentmail.guard.losses import Loss
from agentmail.guard.teammates import Teammates, how_to_ask, listed
from agentmail.guard.threats import Changes
from agentmail.guard.tries import Try
from agentmail.guard.verdict import Actor, Verdict
from agentmail.store import location
from agentmail.store.store import Store
from agentmail.system import files

_COPIES = "agentmail-copies"
_OWN_PATHS = 20
_OWNERS = 5


def judge(store: Store, actor: Actor, team: Teammates, line: str, losses: list[Loss]) -> Verdict:
    attempt = Try(store, actor.token, actor.call, line.strip(), *(each.checkout.id for each in losses))
    harm = _harm(team, losses)
    if actor.may_be_refused and not attempt.is_repeated(passes_once=True):
        closing = (
            "The command is refused once. If you run the same line again it passes, "
            f"and a copy of those files is kept first, under {_copies_folder(losses[0])}"
        )
        return Verdict(f"This command would {harm}. {_advice(store, team, losses[0])} {closing}", refuses=True)
    folder = _keep_copies(losses)
    command = text.one_line(line.strip()[:200])
    for token, paths in _by_owner(losses).items():
        news = f"{actor.name} ran `{command}`, which may have taken your uncommitted edits in {listed(paths)}."
        notices.leave(store, token, f"{news} A copy from before it is in {folder}")
    said = f"This command was let through, though it may {harm}."
    if any(Changes.IGNORED in loss.threat.changes for loss in losses):  # our notices may go with the store
        said += " Tell their owners."
    return Verdict(f"{said} A copy from before it is in {folder}")


def _by_owner(losses: list[Loss]) -> dict[str, list[str]]:
    paths: dict[str, list[str]] = {}
    for mark in dict.fromkeys(mark for loss in losses for mark in loss.marks):
        paths.setdefault(mark.token, []).append(mark.path)
    return paths


def _harm(team: Teammates, losses: list[Loss]) -> str:
    owners = list(_by_owner(losses).items())
    parts = [
        f"the uncommitted edits of {team.described(token)} in {listed(paths)}" for token, paths in owners[:_OWNERS]
    ]
    if len(owners) > _OWNERS:
        parts.append(f"those of {len(owners) - _OWNERS} more agents")
    if mail := {file for loss in losses for file in loss.mail}:
        parts.append(f"{len(mail)} file(s) of unread mail, open tasks and pins")
    verbs = dict.fromkeys(loss.threat.verb for loss in losses)
    return f"{' and '.join(verbs)} {', and '.join(parts)}"


def _advice(store: Store, team: Teammates, loss: Loss) -> str:
    own = [os.path.relpath(loss.checkout.absolute(each), loss.threat.folder) for each in loss.own]
    paths = text.one_line(shlex.join(own)) if 0 < len(own) <= _OWN_PATHS else "YOUR_FILES"
    advice = f"Name only your own files: `{loss.threat.narrower} {paths}`."
    if loss.mail and loss.threat.clean_options is not None:
        advice += f" To spare the mail, use -x with `-e {os.path.basename(store.root)}`."
    if loss.marks:
        advice += f" Or ask first: {how_to_ask(team.name(loss.marks[0].token))}."
    return advice


def _copies_folder(loss: Loss) -> str:
    """The copies go into git's own folder, which no command that is guarded can remove."""
    folders = location.git_folders(loss.checkout.root)
    return os.path.join(folders.common if folders else tempfile.gettempdir(), _COPIES)


def _keep_copies(losses: list[Loss]) -> str:
    parent = _copies_folder(losses[0])
    files.make_folders(parent)
    folder = tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent)
    for loss in losses:
        checkout = loss.checkout
        base = folder if checkout == losses[0].checkout else os.path.join(folder, f"worktree-{checkout.id}")
        for path in [*(mark.path for mark in loss.marks), *map(checkout.relative, loss.mail)]:
            target = os.path.join(base, *path.split("/"))
            os.makedirs(os.path.dirname(target), exist_ok=True)
            with suppress(FileNotFoundError):  # the edit was a deletion, or the mail has been read
                shutil.copy2(checkout.absolute(path), target)
    return folder
