"""A NATS server that takes only signed users, and the keys for it."""

import base64
import binascii
import json

from nacl.signing import SigningKey

OPERATOR, ACCOUNT, USER, SEED = 14 << 3, 0, 20 << 3, 18 << 3


def spell(data):
    return base64.b32encode(data + binascii.crc_hqx(data, 0).to_bytes(2, "little")).decode().rstrip("=")


class Key:
    """An nkey, as `nsc` would make it."""

    def __init__(self, kind):
        self._key = SigningKey.generate()
        self.public = spell(bytes([kind]) + bytes(self._key.verify_key))
        self.seed = spell(bytes([SEED | kind >> 5, (kind & 31) << 3]) + bytes(self._key))

    def signs(self, subject, **claims):
        def part(data):
            return base64.urlsafe_b64encode(data).decode().rstrip("=")

        body = {"iat": 1, "iss": self.public, "sub": subject.public, "nats": claims | {"version": 2}}
        signed = ".".join(part(json.dumps(each).encode()) for each in ({"typ": "JWT", "alg": "ed25519-nkey"}, body))
        return f"{signed}.{part(self._key.sign(signed.encode()).signature)}"


def with_operator(network):
    """Starts a server that takes only signed users, and returns a credentials file's text."""
    operator, system, account, user = Key(OPERATOR), Key(ACCOUNT), Key(ACCOUNT), Key(USER)
    free = dict.fromkeys(("subs", "data", "payload"), -1)
    limits = free | dict.fromkeys(("conn", "mem_storage", "disk_storage", "streams", "consumer"), -1)
    network.server(
        f"operator: {operator.signs(operator, type='operator')}\nsystem_account: {system.public}\nresolver: MEMORY\n"
        f"resolver_preload {{\n{system.public}: {operator.signs(system, type='account')}\n"
        f"{account.public}: {operator.signs(account, type='account', limits=limits)}\n}}"
    )
    blocks = {"NATS USER JWT": account.signs(user, type="user", **free), "USER NKEY SEED": user.seed}
    return "".join(f"-----BEGIN {name}-----\n{value}\n------END {name}------\n\n" for name, value in blocks.items())
