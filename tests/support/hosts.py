"""Several hosts on this machine: each a project with its own store, and a real mailman that relays."""

import asyncio
import subprocess
from contextlib import suppress

import nats

from agentmail.relay.diagnosis import RelayCheck
from agentmail.remote import hosts
from agentmail.store import location
from agentmail.store.store import Store
from tests.support.nats import NatsServer, program
from tests.support.team import COMMAND, eventually, lacking, new_repository


class Host:
    def __init__(self, team, name, folder, settings):
        self.team, self.name, self.folder, self.settings = team, name, folder, settings
        self.mailman, self.command, self._log = None, COMMAND, folder.with_suffix(".log")
        new_repository(folder)
        self.store = self.open_store()

    def open_store(self, clock=None):
        return Store(location.of_folder(str(self.folder)), self.team.warnings.append, clock)

    def run(self, who, *arguments, env=None, **options):
        """With no relay settings, unless given: only the mailman needs them."""
        return self.team.run(who, *arguments, cwd=self.folder, env=env, **options)

    def ok(self, who, *arguments, **options):
        ran = self.run(who, *arguments, **options)
        assert ran.code == 0, ran
        return ran

    def spawn(self, who, *arguments, **options):
        return self.team.start(who, *arguments, cwd=self.folder, **{"command": self.command} | options)

    def start(self, **options):
        with self._log.open("ab") as log:
            streams = {"stdout": log, "stderr": subprocess.STDOUT}
            self.mailman = self.spawn(None, "mailman", env=self.settings, **streams | options)
        return self

    def kill(self):
        self.mailman.kill()
        self.mailman.wait()

    def stop(self):
        ran = self.run(None, "mailman", "--stop")
        self.mailman.wait(60)
        return ran

    @property
    def log(self):
        return self._log.read_text()

    @property
    def link(self):
        return hosts.link(self.store) if hosts.is_relaying(self.store) else None

    def until(self, condition, what, seconds=60):
        try:
            return eventually(condition, what, seconds)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.name}'s log:\n{self.log}") from None

    def connected(self):
        self.until(lambda: (link := self.link) and link.connected, f"{self.name} connects")
        return self

    def fault(self, words=""):
        return self.until(lambda: (link := self.link) and words in link.fault and link.fault, f"a fault: {words}")

    def findings(self, env=None):
        """What `doctor` says of the relay."""
        said = [each for each in self.run(None, "doctor", "--json", env=env).objects if each["topic"] == "relay"]
        return [RelayCheck(each["level"] == "ok", each["text"], each["fix"]) for each in said]

    def listed(self):
        return {row["name"]: row["status"] for row in self.ok(None, "top", "--json").objects}

    def sees(self, *addresses):
        self.until(lambda: set(addresses) <= set(self.listed()), f"{self.name} lists {addresses}")

    def send(self, sender, to, *words, **options):
        return self.ok(sender, "send", "--json", to, *words, **options).objects[0]["id"]

    def shown(self, message_id):
        return self.ok(None, "show", message_id, "--json").objects[0]

    def reaches(self, message_id, stage):
        """A state, or for unread mail a place."""
        self.until(lambda: stage in map(self.shown(message_id).get, ("state", "where")), f"#{message_id} is {stage}")

    def next(self, who):
        return self.ok(who, "receive", "--wait", "--timeout", "60", "--json").objects[0]

    def drain(self, who):
        return self.team.drain(who, cwd=self.folder)


class Network:
    def __init__(self, team):
        if not program():
            lacking("nats-server")
        self.team, self.parts, self.nats, self.hosts = team, [], None, []

    def keep(self, part):
        self.parts.append(part)
        return part

    def server(self, config="", **options):
        self.nats = self.keep(NatsServer(self.team.root / f"nats-{len(self.parts)}", config, **options))
        return self.nats.start()

    def host(self, name, *agents, **settings):
        """Not started."""
        settings = {"relay": self.nats and self.nats.url, "team": "real_team", "host": name} | settings
        variables = {f"AGENTMAIL_{key.upper()}": str(value) for key, value in settings.items() if value}
        host = Host(self.team, name, self.team.root / f"{name}-{len(self.hosts)}", variables)
        self.hosts.append(host)
        for agent in agents:
            host.ok(agent, "name")
        return host

    def pair(self, **settings):
        """alice on the host a and bob on b, who know of each other."""
        self.nats or self.server()
        a, b = self.host("a", "alice", **settings).start(), self.host("b", "bob", **settings).start()
        a.sees("bob@b")
        b.sees("alice@a")
        return a, b

    def publish(self, *parcels):
        """Put (subject, bytes) on the server as another program would."""

        async def put():
            client = await nats.connect(self.nats.url)
            for subject, data in parcels:
                await client.jetstream().publish(f"agentmail.real_team.{subject}", data)
                await client.publish(
                    f"agentmail.real_team.bell.{subject.split('.')[1]}", subject.split(".")[0].encode()
                )
            await client.close()

        asyncio.run(put())

    def limit_mail(self, **limits):
        async def update():
            client = await nats.connect(self.nats.url)
            config = (await client.jetstream().stream_info("agentmail-mail-real_team")).config
            await client.jetstream().update_stream(config, **limits)
            await client.close()

        asyncio.run(update())

    def close(self):
        """A mailman that is killed leaves no record of its coverage, so each is first asked to stop."""
        running = [host.mailman for host in self.hosts if host.mailman]
        for mailman in running:
            mailman.terminate()
        for mailman in running:
            with suppress(subprocess.TimeoutExpired):
                mailman.wait(30)
        for part in self.parts:
            part.kill()
