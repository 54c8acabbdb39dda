"""A scripted model on loopback that speaks enough of four APIs to hold a turn of each CLI.

Each CLI has a URL of its own, which starts with its name.
"""

import itertools
import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.real_agents.clis import CLIS
from tests.real_agents.steps import Gate, Limit, Mcp, Patch, Refusal, Shell, Tool


class Call(NamedTuple):
    """One request of a conversation. Side requests, such as for a title, offer no tools and are not kept."""

    cli: str
    whole: str
    fresh: str
    """What came after the model last spoke."""
    at: float
    """When it came, by `time.monotonic`."""


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


class Claude:
    turns = "messages"

    @staticmethod
    def spoke(turn):
        return turn["role"] == "assistant"

    @staticmethod
    def limit(_step):
        return {"type": "error", "error": {"type": "rate_limit_error", "message": "Limit reached."}}

    @staticmethod
    def limit_headers(step):
        told = {"status": "rejected", "reset": step.resets_at, "representative-claim": "five_hour"}
        return {f"anthropic-ratelimit-unified-{name}": value for name, value in told.items()}

    @staticmethod
    def events(step, number):
        if isinstance(step, str):
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
        else:
            shell = isinstance(step, Shell)
            name = "Bash" if shell else step.name if isinstance(step, Tool) else f"mcp__agentmail__{step.tool}"
            block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
            arguments = {"command": step.command} if shell else step.arguments
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "mock", "content": []}
        reason = "end_turn" if isinstance(step, str) else "tool_use"
        return [
            {"type": "message_start", "message": message | {"usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        ]


class Codex:
    turns = "input"

    @staticmethod
    def spoke(turn):
        return turn.get("role") == "assistant" or turn.get("type") in ("function_call", "custom_tool_call")

    @staticmethod
    def limit(step):
        return {"error": {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": step.resets_at}}

    @staticmethod
    def limit_headers(step):
        told = {"used-percent": 100, "window-minutes": 300, "reset-at": step.resets_at}
        return {f"x-codex-primary-{name}": value for name, value in told.items()}

    @staticmethod
    def events(step, number):
        if isinstance(step, str):
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
        elif isinstance(step, Shell):
            asking = {"sandbox_permissions": "require_escalated", "justification": "Run it?"} if step.escalate else {}
            item = {"name": "exec_command", "arguments": json.dumps({"cmd": step.command} | asking)}
        elif isinstance(step, Patch):
            item = {"type": "custom_tool_call", "name": "apply_patch", "input": step.text}
        elif isinstance(step, Tool):
            namespace, _, name = step.name.rpartition(".")
            item = {"name": name, "arguments": json.dumps(step.arguments)} | (
                {"namespace": namespace} if namespace else {}
            )
        else:
            item = {"namespace": "mcp__agentmail", "name": step.tool, "arguments": json.dumps(step.arguments)}
        if not isinstance(step, str):
            item = {"type": "function_call", "call_id": f"call_{number}"} | item
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        return [
            {"type": "response.created", "response": {"id": f"resp_{number}"}},
            {"type": "response.output_item.done", "item": item | {"id": f"item_{number}"}},
            {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
        ]


class Gemini:
    turns = "contents"

    @staticmethod
    def spoke(turn):
        return turn.get("role") == "model"

    @staticmethod
    def events(step, number):
        if isinstance(step, str):
            part = {"text": step}
        elif isinstance(step, Shell):
            part = {"functionCall": {"name": "run_shell_command", "args": {"command": step.command}}}
        elif isinstance(step, Tool):
            part = {"functionCall": {"name": step.name, "args": step.arguments}}
        else:
            part = {"functionCall": {"name": f"mcp_agentmail_{step.tool}", "args": step.arguments}}
        usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return [{"candidates": [candidate], "usageMetadata": usage}]


class Chat:
    """OpenAI's chat completions, which many CLIs speak, each with its own names for tools."""

    turns = "messages"

    def __init__(self, cli):
        self._cli = cli

    @staticmethod
    def spoke(turn):
        return turn["role"] == "assistant"

    def events(self, step, number):
        if isinstance(step, Shell):
            step = self._cli.shell((self._cli.risky if step.escalate else "") + step.command)
        elif isinstance(step, Mcp):
            step = self._cli.mcp(step.tool, step.arguments)
        delta, reason = {"content": step}, "stop"
        if isinstance(step, Tool):
            function = {"name": step.name, "arguments": json.dumps(step.arguments)}
            call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
            delta, reason = {"tool_calls": [call]}, "tool_calls"
        chunk = {"id": f"chat_{number}", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        return [
            chunk | {"choices": [{"index": 0, "delta": {"role": "assistant"} | delta, "finish_reason": None}]},
            chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
        ]

    def whole(self, step, number):
        """Return the answer to a request that is not streamed."""
        first, last = self.events(step, number)
        choice = {"index": 0, "message": first["choices"][0]["delta"]}
        choice["finish_reason"] = last["choices"][0]["finish_reason"]
        return last | {"object": "chat.completion", "choices": [choice]}


class Model(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.bodies, self.numbers = [], [], itertools.count(1)
        self.policy = lambda _call: None
        """Given each request before the plans are. It may return a step."""
        self.limits = {}
        """The `Limit` that each CLI's requests meet, until its reset."""
        self._plans, self._running, self._gates = {}, {}, []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def on(self, cue, *steps):
        """Whenever `cue` is news to the model, it takes these steps, one for each request, and then ends its turn."""
        self._plans[cue] = steps
        self._gates += [step for step in steps if isinstance(step, Gate)]

    def hearing(self, words):
        """The requests in which these words were news."""
        return [call for call in self.calls if words in call.fresh]

    def answer(self, call):
        self.calls.append(call)
        if (limit := self.limits.get(call.cli)) and time.time() < limit.resets_at:
            return limit
        if (step := self.policy(call)) is not None:
            return step
        for cue, steps in list(self._plans.items()):
            if cue in call.fresh and (call.cli, cue) not in self._running:
                self._running[call.cli, cue] = iter(steps)
        for (cli, cue), steps in reversed(list(self._running.items())):
            if cli == call.cli and cue in call.whole:
                while isinstance(step := next(steps, None), Gate):
                    step.reached.set()
                    step.wait()
                if step is not None:
                    return step
                self._running.pop((cli, cue), None)
        return "Done."

    def close(self):
        for gate in self._gates:
            gate.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _reply(self, kind, content, status=200, headers=None):
        with suppress(OSError):  # an Esc hangs up
            self.send_response(status)
            for name, value in ({"Content-Type": kind} | (headers or {})).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content.encode())

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        cli = self.path.split("/")[1]
        api = {"claude": Claude, "codex": Codex, "gemini": Gemini}.get(cli) or Chat(CLIS[cli])
        if "count" in self.path.lower():
            return self._reply("application/json", '{"input_tokens": 1, "totalTokens": 1}')
        if ":generateContent" in self.path:
            return self._reply("application/json", json.dumps(api.events("{}", 0)[0]))
        step, turns = "Mock title", body[api.turns]
        if body.get("tools"):
            spoken = max((place for place, turn in enumerate(turns) if api.spoke(turn)), default=-1)
            whole, fresh = ("\n".join(_strings(part)) for part in (turns, turns[spoken + 1 :]))
            step = self.server.answer(Call(cli, whole, fresh, time.monotonic()))
        if isinstance(step, Limit):
            return self._reply("application/json", json.dumps(api.limit(step)), 429, api.limit_headers(step))
        if isinstance(step, Refusal):
            error = {"type": "invalid_request_error", "code": step.status, "message": "Refused by the mock."}
            return self._reply("application/json", json.dumps({"type": "error", "error": error}), step.status)
        if isinstance(api, Chat) and not body.get("stream"):
            return self._reply("application/json", json.dumps(api.whole(step, next(self.server.numbers))))
        events = api.events(step, next(self.server.numbers))
        named = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
        stream = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(named, events, strict=True))
        return self._reply("text/event-stream", stream + ("data: [DONE]\n\n" if isinstance(api, Chat) else ""))
