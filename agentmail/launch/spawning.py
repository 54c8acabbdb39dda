"""`spawn`: a new agent in a window of its own, with a worktree and a task if they are asked for."""

import os
import re
from contextlib import ExitStack, suppress
from typing import NamedTuple

from agentmail import clis
from agentmail.clis import command_line
from agentmail.errors import AgentmailError
from agentmail.identity import evidence, launches
from agentmail.identity.caller import Caller, identify
from agentmail.identity.launches import Launched
from agentmail.identity.panes import Panes
from agentmail.launch import starting, worktrees
from agentmail.launch.starting import Start, Started
from agentmail.mail import unread
from agentmail.mail.roster import Target
from agentmail.mail.sending import Draft, Sender
from agentmail.store import abort, intake, message, names, pause
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.terminals import opening
from agentmail.wake import WAKE_LINE


class Request(NamedTuple):
    name: str
    cli: str | None = None
    worktree: bool = False
    task: str | None = None
    arguments: tuple[str, ...] = ()


class Spawned(NamedTuple):
    started: Started
    task: str | None
    """Its id."""


def spawn(store: Store, request: Request, sender: Caller | None = None) -> Spawned:
    """Return when the agent can be reached or waits at a dialog. After an error, nothing that this made is left."""
    name, by = _checked_name(request.name), starting.starter(store)
    if request.arguments and by.agent is not None:
        raise AgentmailError("an agent cannot pass arguments to a CLI, since they could widen its permissions")
    if request.task is not None:
        message.check_payload(request.task)
        sender = sender or identify(store, Panes(store))
    opening.check()
    cli = request.cli or _usual_cli(store)
    starting.check_program(cli)
    if store.exists():
        abort.check(store)
    with ExitStack() as undo:
        with launches.lock():
            starting.check_name(store, name, by)
            starting.check_room()
            folder = worktrees.make(store, name, undo) if request.worktree else os.getcwd()
            intake.prepare(store)
            launch = clis.named(cli).launch
            words = [*command_line.that_asks(list(request.arguments), launch), *request.arguments]
            has_mail = request.task is not None or unread.survey(Mailbox.of(store, name)).wakes
            # The prompt hook hands the mail over, so no text of a sender's is on the command line.
            prompted = (
                command_line.with_prompt(words, launch, WAKE_LINE) if has_mail and not pause.halt(store) else None
            )
            launched = Launched(name, cli, folder, command_line.lasting_flags(words, launch), spawned_by=by.agent or "")
            start = Start(store, by, launched, prompted or words, undo)
            task = _give(store, sender, name, request.task, undo) if sender and request.task is not None else None
            start.go(has_a_prompt=prompted is not None)
        state = start.wait()
        undo.pop_all()
    _look_after(store, cli, folder)
    return Spawned(Started(name, cli, folder, state, start.window.how_to_see or None), task)


def _checked_name(written: str) -> str:
    """It also names a window, a folder and a branch."""
    name = names.for_an_agent(written)
    if not re.fullmatch(r"\w([\w-]|\.(?=\w)){0,59}", name) or name.endswith(".lock"):
        raise AgentmailError(f"{name[:40]!r} cannot name a new agent; use up to 60 letters, digits, `-` and `_`")
    return name


def _usual_cli(store: Store) -> str:
    """Return the caller's own CLI, or else the only one that is set up."""
    if own := evidence.nearest_cli():
        return own.cli
    if marked := [each.name for each in clis.every() if each.signs.mark in os.environ]:
        return marked[0]
    from agentmail.setup import install

    set_up = [each.name for each in install.installed() if install.is_set_up(each, store, store.location.projects[0])]
    if len(set_up) == 1:
        return set_up[0]
    if not set_up:
        raise AgentmailError("no agent CLI is set up; run `agentmail setup` first")
    raise AgentmailError(f"say which CLI with --cli; those that are set up are {', '.join(set_up)}")


def _give(store: Store, sender: Caller, name: str, task: str, undo: ExitStack) -> str:
    (sent,) = Sender(store, sender).send(Draft([Target(name)], task, create=True, task=True))

    def take_back() -> None:
        from agentmail.mail import recalling

        with suppress(AgentmailError, OSError):
            recalling.recall(store, sender, sent["id"])

    undo.callback(take_back)
    return sent["id"]


def _look_after(store: Store, cli: str, folder: str) -> None:
    from agentmail.session import background
    from agentmail.setup import install
    from agentmail.store import location

    if fault := background.keep_mailman(store):
        store.warn(f"cannot start the mailman: {fault}")
    if pause.halt(store):
        store.warn("the team is paused, so no mail wakes this agent until `agentmail resume`")
    if not install.is_set_up(clis.named(cli), store, location.of_folder(folder).projects[0]):
        store.warn(f"{cli} has no hooks in {folder}, so mail is only typed to it; run `agentmail setup {cli}`")
