"""Which server and team to join, from `AGENTMAIL_<KEY>` or the user's own config file. Never from the store.

No error here repeats a value that may hold a secret.
"""

import os
import re
import zlib
from contextlib import suppress
from typing import NamedTuple

from agentmail.errors import AgentmailError
from agentmail.store import records, user_config
from agentmail.store.store import Store
from agentmail.system import files, user_folders

_FILES = ("relay_creds", "relay_ca", "relay_cert", "relay_key")
_LOGIN = ("relay_token", *_FILES)
_DEFAULTS = "host-names.json"
_KEYS = user_config.RELAY_KEYS
VARIABLES = [f"AGENTMAIL_{key.upper()}" for key in _KEYS]
_LABEL = re.compile(r"[a-z0-9][a-z0-9._-]{0,62}(?<![.])")
LABEL_RULE = "up to 63 ASCII letters, digits, `-`, `_` and `.`, with a letter or digit first and no `.` last"

_Found = dict[str, tuple[str, str]]
"""Each value, and where it was written."""


class ServerAddress(NamedTuple):
    url: str
    """Without its login."""
    user: str | None = None
    password: str | None = None


class RelaySettings(NamedTuple):
    servers: tuple[ServerAddress, ...]
    team: str
    host: str
    token: str | None = None
    creds: str | None = None
    ca: str | None = None
    cert: str | None = None
    key: str | None = None
    replicas: int | None = None

    @property
    def shown(self) -> str:
        return ",".join(server.url for server in self.servers)

    def __repr__(self) -> str:
        return f"RelaySettings({self.host} of {self.team} at {self.shown})"


def is_label(value: object) -> bool:
    """Whether it can be a host's or a team's name, in lower case."""
    return isinstance(value, str) and _LABEL.fullmatch(value) is not None


def _in_file() -> _Found:
    path = user_config.file()
    found = {}
    for key, (value, written) in user_config.load().items():
        if key not in _KEYS:
            continue
        if key == "relay" and isinstance(value, list):
            value = ",".join(map(str, value))
        if type(value) not in (str, int):
            raise AgentmailError(f'{path}: {written} must be text, on a line like: {key} = "…"')
        if value := str(value).strip():
            value = os.path.join(os.path.dirname(path), os.path.expanduser(value)) if key in _FILES else value
            found[key] = value, f"{written} in {path}"
    return found


def _in_environment() -> _Found:
    found = {}
    for key in _KEYS:
        if value := os.environ.get(variable := f"AGENTMAIL_{key.upper()}", "").strip():
            found[key] = os.path.abspath(os.path.expanduser(value)) if key in _FILES else value, variable
    return found


def _address(written: str, what: str) -> ServerAddress:
    from urllib.parse import unquote, urlsplit

    try:
        url = urlsplit(written if "://" in written else f"nats://{written}")
        name = url.hostname or ""
        plain = re.fullmatch(r"[\w.:-]+", name) and not (url.path.strip("/") or url.query or url.fragment)
        if plain and url.scheme in ("nats", "tls"):
            place = f"{url.scheme}://{f'[{name}]' if ':' in name else name}:{url.port or 4222}"
            return ServerAddress(place, *(part and unquote(part) for part in (url.username, url.password)))
    except ValueError:
        pass
    raise AgentmailError(f"{what} is not a server's address; write nats://HOST:PORT or tls://HOST:PORT")


def tidied(name: str) -> str:
    return re.sub(r"[^a-z0-9._-]+", "-", name.lower())[:63].strip("._-")


def _label(found: _Found, key: str, otherwise: str) -> str:
    value, what = found.get(key, (tidied(otherwise), f"AGENTMAIL_{key.upper()}"))
    if not is_label(value.lower()):
        raise AgentmailError(f"{what}: {value[:70]!r} cannot name a {key}; use {LABEL_RULE}")
    return value.lower()


def _record_of(team: str, host: str) -> str:
    """Return the file that says which of this machine's stores has the host name."""
    return user_folders.state("hosts", f"{team}@{host}")


def _user_of(team: str, host: str) -> str:
    return os.fsdecode(files.read_or_empty(_record_of(team, host), 8192))


def _default_host(store: Store, team: str) -> str:
    """Return the machine's name. A second clone that joins the same team gets a suffix.

    A store keeps its first, since a Mac's name changes with its network, and mail for the old one would never come.
    """
    from socket import gethostname

    if is_label(first_name := records.load(store, _DEFAULTS, dict[str, str]).get(team, "")):
        return first_name
    plain = tidied(gethostname().partition(".")[0])
    suffixed = f"{plain[:58]}-{zlib.crc32(os.fsencode(store.root)) % 0x10000:04x}"
    first = _user_of(team, plain)
    is_taken = first != store.root and os.path.isdir(first)
    return suffixed if is_taken or _user_of(team, suffixed) == store.root else plain


def keep_host(store: Store, settings: RelaySettings) -> None:
    """Record that this store has its host name, unless another store on the machine has."""
    defaults = records.load(store, _DEFAULTS, dict[str, str])
    if settings.team not in defaults and settings.host == _default_host(store, settings.team):
        records.save(store, _DEFAULTS, defaults | {settings.team: settings.host})
    if not os.path.isdir(_user_of(settings.team, settings.host)):
        path = _record_of(settings.team, settings.host)
        with suppress(OSError):  # two mailmen that run at once are still told apart by the server
            files.make_folders(os.path.dirname(path))
            files.write(path, os.fsencode(store.root), how=os.O_TRUNC)


def _replicas(found: _Found) -> int | None:
    value, what = found.get("relay_replicas", (None, ""))
    if value not in (None, *"12345"):
        raise AgentmailError(f"{what} must be a number from 1 to 5")
    return int(value) if value else None


def load(store: Store) -> RelaySettings | None:
    """None if no relay is set."""
    given = _in_environment()
    if "relay" in given and given["relay"][0].lower() == "off":
        return None
    kept = _in_file()
    if "relay" in given and "relay" in kept and given["relay"][0] != kept["relay"][0]:
        kept = {key: value for key, value in kept.items() if key not in _LOGIN}  # it is another server's login
    relay, what = (found := kept | given).get("relay", ("off", ""))
    if relay.lower() == "off":
        return None
    project = store.location.projects[-1] if store.location.projects else store.root
    team = _label(found, "team", os.path.basename(project))
    token, creds, ca, cert, key = (found[name][0] if name in found else None for name in _LOGIN)
    return RelaySettings(
        tuple(_address(each.strip(), what) for each in relay.rstrip(", ").split(",")),
        team,
        _label(found, "host", _default_host(store, team)),
        *(token, creds, ca, cert, key),
        _replicas(found),
    )
