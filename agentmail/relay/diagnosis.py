"""What `doctor` says of the relay."""

from typing import NamedTuple

from agentmail.errors import AgentmailError, explain
from agentmail.relay import faults
from agentmail.remote import hosts, links, outbox, relay_settings
from agentmail.remote.hosts import Link
from agentmail.remote.progress import RESTART
from agentmail.remote.relay_settings import RelaySettings
from agentmail.store import mailman_lock, message
from agentmail.store.store import Store

STUCK_AFTER = 10
UNCOLLECTED_AFTER = 60
"""How long a host that is present may leave its mail on the server."""


class RelayCheck(NamedTuple):
    ok: bool
    text: str
    remedy: str = ""


def findings(store: Store) -> list[RelayCheck]:
    """Empty if no relay is set. It asks the server only if no mailman is doing so, and never raises."""
    try:
        link = hosts.link(store) if hosts.is_relaying(store) else None
        settings = relay_settings.load(store)
        found = _of_mailman(store, link, settings) if link else _without_mailman(store, settings) if settings else []
        return found + _of_outbox(store, link, found) + _of_uncollected(store, link)
    except (AgentmailError, OSError) as error:
        return [RelayCheck(False, explain(error), f"correct that, then {RESTART}")]


def _of_mailman(store: Store, link: Link, settings: RelaySettings | None) -> list[RelayCheck]:
    if link.fault or not link.connected:
        found = [RelayCheck(False, link.line, link.remedy or "run `agentmail doctor` again in a moment")]
    else:
        found = [RelayCheck(True, f"{link.line}, with {len(hosts.present(store, link.team))} other host(s)")]
    if settings and (settings.team, settings.host, settings.shown) != (link.team, link.host, link.server):
        text = f"your settings say host {settings.host} of the team {settings.team} at {settings.shown}"
        found.append(RelayCheck(False, f"{text}, and the mailman was started with others", RESTART))
    return found


def _without_mailman(store: Store, settings: RelaySettings) -> list[RelayCheck]:
    import asyncio

    if mailman_lock.is_taken(store):
        idle = RelayCheck(False, "a relay is set, but the mailman was started with none", RESTART)
    else:
        idle = RelayCheck(False, "a relay is set, but no mailman runs to carry the mail", faults.START)
    return [asyncio.run(_probe(settings)), idle]


async def _probe(settings: RelaySettings) -> RelayCheck:
    from agentmail.relay import connection
    from agentmail.relay.server import TeamStreams

    try:
        link = await connection.connect(settings, 2)
        try:
            await (server := TeamStreams(link, settings, 3)).check()
            if await server.call_own_name(b"") is not None:
                raise faults.name_taken(settings.host, settings.team)
        except faults.Fault:
            raise
        except Exception as error:
            raise link.explain(None if link.lost.is_set() else error) from None
        finally:
            await link.close()
    except faults.Fault as fault:
        return RelayCheck(False, str(fault), fault.remedy)
    return RelayCheck(True, f"the server {link.url} takes the host {settings.host} of the team {settings.team}")


def _of_outbox(store: Store, link: Link | None, so_far: list[RelayCheck]) -> list[RelayCheck]:
    found = []
    cause = next((each.remedy for each in so_far if not each.ok), None)
    for team in [each for each in outbox.teams(store) if each != links.TEAM]:
        for host, waiting in outbox.unsent(store, team).items():
            age = store.clock.time() - (message.stamp(waiting[0]) or 0) / 1000
            served = link is not None and link.team == team
            if age > STUCK_AFTER or cause or not served:
                text = (
                    f"{len(waiting)} message(s) for the host {host} are stuck in the outbox, the first for {age:.0f} s"
                )
                otherwise = RESTART if served else f"set AGENTMAIL_RELAY and AGENTMAIL_TEAM={team}, then {RESTART}"
                found.append(RelayCheck(False, text, cause if cause and (served or not link) else otherwise))
    return found


def _of_uncollected(store: Store, link: Link | None) -> list[RelayCheck]:
    """Tell of mail that the server has and its host does not take."""
    if not (link and link.connected):
        return []
    found = []
    for box in outbox.boxes(store, [outbox.ON_SERVER], link.team):
        if not (waiting := _still_wanted(box)):
            continue
        age = store.clock.time() - (message.stamp(waiting[0]) or 0) / 1000
        text = f"{len(waiting)} message(s) wait on the server for the host {box.host}"
        if not hosts.connected(store, box.host):
            others = ", ".join(each.name for each in hosts.present(store, link.team)[:10]) or "none"
            remedy = (
                "start its mailman; if it was renamed, send them again to its new name, and withdraw each as in "
                f"`agentmail recall {message.id_in_name(waiting[0])}`"
            )
            found.append(RelayCheck(False, f"{text}, which is away or was renamed (present now: {others})", remedy))
        elif age > UNCOLLECTED_AFTER:
            found.append(RelayCheck(False, f"{text}, the first for {age:.0f} s", "run `agentmail doctor` on that host"))
    return found


def _still_wanted(box: outbox.Outbox) -> list[str]:
    """Return the files of the messages that have not expired, and that no recall follows."""
    listed = sorted(box.files())
    recalled = {request.get("recalls") for request in map(box.load, filter(outbox.is_recall, listed)) if request}
    looked_at = ((file, box.look(file)) for file in listed if message.id_in_name(file) not in recalled)
    return [file for file, found in looked_at if found and found.state == "unread" and found.where == box.stage]
