"""Connecting to a NATS server: the login, TLS, and the reason when it fails."""

import asyncio
import random
import re
import ssl
from contextlib import suppress
from typing import Any

import nats.errors
import truststore
from nats.aio.client import Client, RawCredentials

from agentmail import text
from agentmail.relay import faults
from agentmail.relay.faults import Fault
from agentmail.remote.relay_settings import RelaySettings, ServerAddress
from agentmail.store import names

_CREDENTIALS = ("NATS USER JWT", "USER NKEY SEED")


def _credentials(path: str) -> RawCredentials:
    """Spelled anew, because the client loops for ever on a file with no JWT, and trips on CRLF."""
    try:
        with open(path, "rb") as file:
            written = text.decode(file.read(65536), "replace")
    except OSError as error:
        raise faults.bad_file("AGENTMAIL_RELAY_CREDS", str(error.strerror)) from None
    blocks = ""
    for name in _CREDENTIALS:
        if not (found := re.search(rf"BEGIN {name}-+\s+([\w.=-]+)", written)):
            raise faults.bad_file("AGENTMAIL_RELAY_CREDS", f"it has no {name}")
        blocks += f"-----BEGIN {name}-----\n{found[1]}\n------END {name}------\n"
    return RawCredentials(blocks)


def _tls(settings: RelaySettings) -> ssl.SSLContext:
    setting = "AGENTMAIL_RELAY_CA"
    try:
        # A frozen OpenSSL would look for authorities where the machine that built it keeps them.
        system = None if settings.ca else truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context = system or ssl.create_default_context(cafile=settings.ca)
        if settings.cert:
            setting = "AGENTMAIL_RELAY_CERT or AGENTMAIL_RELAY_KEY"
            context.load_cert_chain(settings.cert, settings.key, password="")  # never ask on a terminal
    except OSError as error:
        raise faults.bad_file(setting, getattr(error, "reason", None) or str(error.strerror)) from None
    return context


def _login(settings: RelaySettings, address: ServerAddress) -> dict[str, Any]:
    options: dict[str, Any] = {"token": settings.token}
    if address.password:
        options = {"user": address.user, "password": address.password}
    elif address.user:
        options = {"token": address.user}
    if settings.creds:
        options["user_credentials"] = _credentials(settings.creds)
    if settings.ca or settings.cert or address.url.startswith("tls:"):
        options["tls"] = _tls(settings)
    return options


class Connection:
    """It never reconnects by itself: what was in flight is then in doubt, and a new one starts from the disk."""

    def __init__(self, url: str) -> None:
        self.url, self.client = url, Client()
        self.lost = asyncio.Event()
        self._error: Exception | None = None

    async def _open(self, name: str, patience: float, login: dict[str, Any]) -> None:
        async def on_error(error: Exception) -> None:
            self._error = error
            if "permissions violation" in str(error).lower():
                self.lost.set()

        async def on_close() -> None:
            self.lost.set()

        async with asyncio.timeout(3 * patience):
            await self.client.connect(
                self.url,
                name=name,
                error_cb=on_error,
                closed_cb=on_close,
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
                connect_timeout=int(patience),
                no_echo=True,
                **login,
            )

    def explain(self, error: BaseException | None = None) -> Fault:
        if error is None or isinstance(error, nats.errors.NoServersError | nats.errors.ConnectionClosedError):
            error = self._error or self.client.last_error
        said = str(error or "").removeprefix("nats: ").strip("'")
        if re.search("authoriz|authentic", said.lower()):
            return faults.login_refused(self.url)
        if "permissions violation" in said.lower():
            return faults.forbidden(self.url, said)
        if isinstance(error, ssl.SSLError):
            return faults.insecure(self.url, getattr(error, "verify_message", None) or error.reason or said)
        if isinstance(error, nats.errors.SecureConnWantedError):
            return faults.insecure(self.url, "it offers none")
        if type(error).__module__.startswith(("nkeys", "nacl", "binascii")):
            return faults.bad_file("AGENTMAIL_RELAY_CREDS", "its seed is damaged")
        if isinstance(error, TimeoutError):
            return faults.unreachable(self.url, "it does not answer")
        if isinstance(error, ConnectionRefusedError):
            return faults.unreachable(self.url, "connection refused")
        return faults.unreachable(self.url, said[:200] or "the connection closed")

    async def close(self) -> None:
        with suppress(Exception):
            await asyncio.wait_for(self.client.close(), 1)


async def connect(settings: RelaySettings, patience: float) -> Connection:
    """To any of the servers. Raises the Fault of the last."""
    for address in random.sample(settings.servers, len(settings.servers)):
        connection, login = Connection(address.url), _login(settings, address)
        login["inbox_prefix"] = f"_INBOX.{names.key(settings.team)}"  # so that permissions can keep teams apart
        try:
            await connection._open(f"agentmail {settings.team} {settings.host}", patience, login)
        except Exception as error:
            fault = connection.explain(error)
            await connection.close()
        else:
            return connection
    raise fault
