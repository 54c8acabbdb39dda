"""What can keep a host from its team, each with the step that mends it."""

from agentmail.errors import AgentmailError
from agentmail.remote.progress import RESTART

START = "agentmail mailman --daemon"


class Fault(AgentmailError):
    def __init__(self, what: str, remedy: str) -> None:
        super().__init__(what)
        self.remedy = remedy


class Refused(Fault):
    """The server answered, and would not store something."""


class TooLarge(Refused):
    """The server would not store it however long we waited."""


def unreachable(server: str, why: str) -> Fault:
    return Fault(
        f"the server {server} cannot be reached ({why})", "start `nats-server -js` there, or correct AGENTMAIL_RELAY"
    )


def login_refused(server: str) -> Fault:
    return Fault(
        f"the server {server} refused the login", f"set AGENTMAIL_RELAY_TOKEN or AGENTMAIL_RELAY_CREDS, then {RESTART}"
    )


def forbidden(server: str, what: str) -> Fault:
    return Fault(
        f"the server {server} forbids this login something that the team needs ({what})",
        "grant the subjects that docs/reference/relay.md lists",
    )


def no_jetstream(server: str) -> Fault:
    return Fault(f"the server {server} has no JetStream for this login", "start it as `nats-server -js`")


def insecure(server: str, why: str) -> Fault:
    return Fault(
        f"TLS with the server {server} failed ({why})",
        f"check AGENTMAIL_RELAY_CA, AGENTMAIL_RELAY_CERT and AGENTMAIL_RELAY_KEY, then {RESTART}",
    )


def bad_file(setting: str, why: str) -> Fault:
    return Fault(f"the file in {setting} cannot be used ({why})", f"correct {setting}, then {RESTART}")


def refused(server: str, why: str) -> Refused:
    return Refused(
        f"the server {server} stores nothing more ({why})", "give JetStream more room, or set AGENTMAIL_RELAY_REPLICAS"
    )


def too_large(server: str, why: str) -> TooLarge:
    return TooLarge(f"the server {server} takes nothing so large ({why})", "raise the limits of the team's streams")


def disk_full(root: str) -> Fault:
    return Fault(f"the disk that holds {root} is full, so no mail is relayed", "free some disk space")


def name_taken(host: str, team: str) -> Fault:
    return Fault(
        f"another machine or store is already the host {host} of the team {team}",
        f"set AGENTMAIL_HOST to another name, then {RESTART}",
    )
