"""Real NATS servers on loopback, and a cable to one that can be cut."""

import json
import os
import shutil
import socket
import subprocess
import threading
import time
import urllib.request
from contextlib import suppress

LOOPBACK = "127.0.0.1"


def program():
    """Debian puts it where a user's PATH does not look."""
    return shutil.which("nats-server", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))


def free_port():
    """Below the ports that the kernel hands to outgoing connections, so it is still free after a restart."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind((LOOPBACK, port := 10_000 + int.from_bytes(os.urandom(2)) % 20_000))
            return port


class NatsServer:
    def __init__(self, folder, config="", *, jetstream=True):
        self.folder, self.port, self._monitor, self.process = folder, free_port(), free_port(), None
        self.url = f"nats://{LOOPBACK}:{self.port}"
        folder.mkdir(parents=True)
        self.configure(config, jetstream=jetstream)

    def configure(self, config="", *, jetstream=True):
        storage = f"jetstream {{ store_dir: {json.dumps(str(self.folder / 'data'))} }}" if jetstream else ""
        listening = f"listen: {LOOPBACK}:{self.port}\nhttp: {LOOPBACK}:{self._monitor}"
        (self.folder / "server.conf").write_text(f"{listening}\n{storage}\n{config}\n")

    def start(self):
        (log := self.folder / "server.log").write_text("")
        self.process = subprocess.Popen([program(), "-c", self.folder / "server.conf", "-l", log])
        deadline = time.monotonic() + 60
        while "Listening for client connections" not in log.read_text():
            assert self.process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.01)
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def wipe(self):
        self.kill()
        shutil.rmtree(self.folder / "data")

    def stream(self, kind="mail", team="real_team"):
        """What the server itself says of a stream."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{LOOPBACK}:{self._monitor}/jsz?streams=1&config=1", timeout=30) as answer:
            accounts = json.load(answer).get("account_details", [])
        streams = (stream for account in accounts for stream in account.get("stream_detail", []))
        return next((stream for stream in streams if stream["name"] == f"agentmail-{kind}-{team}"), None)

    def holds(self, kind="mail"):
        return self.stream(kind)["state"]["messages"]


def cluster(folder):
    """Three servers, not started."""
    ports = [free_port() for _ in range(3)]
    routes = ", ".join(f"nats://{LOOPBACK}:{port}" for port in ports)
    config = "server_name: n{}\ncluster {{ name: test, listen: {}:{}, routes: [{}] }}"
    return [NatsServer(folder / f"n{n}", config.format(n, LOOPBACK, port, routes)) for n, port in enumerate(ports)]


class Cable:
    """While it is cut, bytes vanish and neither end is told. A connection that lost some never works again."""

    def __init__(self, server):
        self._target, self.is_cut, self._sockets = (LOOPBACK, server.port), False, []
        self._listener = socket.create_server((LOOPBACK, 0))
        self.url = f"nats://{LOOPBACK}:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                try:
                    far = socket.create_connection(self._target)
                except OSError:
                    near.close()
                    continue
                self._sockets += [near, far]
                broken = threading.Event()
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=(*ends, broken), daemon=True).start()

    def _carry(self, source, sink, broken):
        with suppress(OSError):
            while data := source.recv(65536):
                if self.is_cut:
                    broken.set()
                if not broken.is_set():
                    sink.sendall(data)
        if not broken.is_set():
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)

    def kill(self):
        for each in (self._listener, *self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
