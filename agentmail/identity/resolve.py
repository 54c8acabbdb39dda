"""From evidence to conclusions: whose session this is, where it runs, and which names it may have. No I/O."""

from collections.abc import Iterator
from itertools import count

from agentmail.identity.evidence import Evidence, Origin
from agentmail.identity.sessions import Session
from agentmail.terminals import programs
from agentmail.terminals.base import Address, Pane

REMEDY = "set AGENTMAIL_NAME to act under a name, or AGENTMAIL_NAME=@user if you are the person"


def session_above(evidence: Evidence) -> Session | None:
    """Return the session of this store that the process runs under."""
    open_ones = [each for each in evidence.sessions if not each.ended]
    if not open_ones:
        return None
    for process in evidence.ancestors:
        for session in open_ones:
            if session.is_held_by(process) and session.space == evidence.space:
                return session
    by_id = [each for wanted in evidence.conversations for each in open_ones if each.id == wanted]
    return next(iter(by_id or _left_behind_by(evidence, open_ones)), None)


def _left_behind_by(evidence: Evidence, candidates: list[Session]) -> list[Session]:
    """A background command loses its ancestors. If its CLI gives it no id, the name that it inherited has to tell."""
    if evidence.cli or not evidence.name:
        return []
    without_ids = [each.name for each in evidence.marked_by if not each.signs.conversation_variables]
    found = [each for each in candidates if each.cli in without_ids and each.variable == evidence.name]
    return found if len(found) == 1 else []


def shown_by(evidence: Evidence) -> str:
    """Return the CLI whose model reads this command's output, unless the command has a name of its own."""
    if not evidence.marked_by or evidence.name not in ("", evidence.cli_name):
        return ""
    return evidence.cli.cli if evidence.cli else evidence.marked_by[0].name


def inherits_pane(evidence: Evidence, session: Session) -> bool:
    return evidence.claimed_address is None or evidence.claimed_address.id == session.pane


def speaks_for(evidence: Evidence, session: Session) -> bool:
    """Tell whether a command under this session was given no name and no pane of its own."""
    return evidence.name in ("", session.variable) and inherits_pane(evidence, session)


def origin(evidence: Evidence) -> Origin:
    """Return the name and the pane that are this process's own, leaving out what it only inherited from another."""
    own = Origin(evidence.name, folder=evidence.folder)
    if not evidence.is_an_agents:
        return own._replace(address=evidence.address)
    cli = evidence.cli
    if cli is None:
        daemon = evidence.unseen_daemon if evidence.address and not own.name else None
        return own._replace(address=evidence.address, doubt=daemon.hides_the_name if daemon else "")
    inherited = evidence.inherited
    if inherited and own.name == inherited.name:
        own = own._replace(name="")
    if cli.daemon:
        if own.name:
            return own
        if len(evidence.clients) == 1:
            return evidence.clients[0]
        holders = tuple(process for client in evidence.clients for process in client.holders)
        return own._replace(holders=holders, doubt=cli.daemon.hides_the_name)
    own = own._replace(holders=(cli.process,))
    if inherited is None or evidence.claimed_address not in (None, inherited.address):
        return own._replace(address=evidence.address)
    is_refused = not own.name and (evidence.name or evidence.claimed_address)
    doubt = f"this {cli.cli} was started by another agent, whose name it may not use; {REMEDY}"
    return own._replace(nested=True, doubt=doubt if is_refused else "")


def deliberate_name(pane: Pane | None) -> str:
    """Return the name that a person gave this pane or its window."""
    if pane is None or pane.has_session:
        return ""
    automatic = pane.automatic or pane.name in ("node", "env", *programs.SHELLS)
    return "" if automatic and not pane.bound else pane.name


def is_a_bare_shell(pane: Pane) -> bool:
    """Tell whether the pane goes only by the name of its shell, where whoever types is the person."""
    shows_a_shell = pane.name in programs.SHELLS or (pane.automatic and pane.command in programs.SHELLS)
    return shows_a_shell and not pane.bound


def earlier_names(origin: Origin, new: Session, past: list[tuple[str, Session, Address | None]]) -> list[str]:
    """Return the names that a CLI had before it was resumed, or restarted in the same place."""
    own = [each for each in past if each[1].cli == new.cli and not origin.nested]
    resumed = [name for name, old, _ in own if new.id and old.id == new.id]
    in_place = [name for name, old, pane in own if pane and pane == origin.address and old.folder == new.folder]
    return resumed if new.one_off else resumed + in_place


def is_in_an_agents_place(origin: Origin, new: Session, old: Session | None) -> bool:
    """Tell whether a one-off run would get the name of `old` only because it stands in the pane that `old` has left."""
    if origin.name or old is None:
        return False
    return new.one_off and not old.one_off and new.pane == old.pane and new.id != old.id


def is_a_stranger(origin: Origin) -> bool:
    """Tell whether it is passing through or cannot be placed, and so must not take mail that waits for somebody."""
    return origin.nested or len(origin.holders) > 1


def made_up_names(origin: Origin, cli: str, given: str, worktree: str) -> Iterator[str]:
    """Yield names without end, for a CLI that was given none or whose own is taken."""
    stem = given or (worktree if worktree and not origin.nested else cli)
    if not (given or is_a_stranger(origin)):
        yield stem
    for number in count(2):
        yield f"{stem}-{number}"
