"""An MCP client that speaks the protocol by hand, as the Go program's did."""

import itertools
import json
import subprocess


class Wire:
    def __init__(self, team, name, *flags, **options):
        self.server, self.ids = team.start(name, "mcp", *flags, stdin=subprocess.PIPE, **options), itertools.count(1)
        client = {"name": "test", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.answer()
        self.write(method="notifications/initialized")

    def write(self, **message):
        self.server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.server.stdin.flush()

    def ask(self, method, **params):
        self.write(id=(number := next(self.ids)), method=method, params=params)
        return number

    def answer(self):
        result = json.loads(self.server.stdout.readline())["result"]
        if "content" not in result:
            return result
        return result["content"][0]["text"] if result.get("isError") else json.loads(result["content"][0]["text"])

    def tools(self):
        self.ask("tools/list")
        return self.answer()["tools"]

    def begin(self, tool, **arguments):
        return self.ask("tools/call", name=tool, arguments=arguments)

    def call(self, tool, **arguments):
        self.begin(tool, **arguments)
        return self.answer()
