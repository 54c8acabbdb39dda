"""Messages as `log` and `show` print them."""

import sys
import time
from collections.abc import Callable

from agentmail import text
from agentmail.cli import output
from agentmail.mail import display
from agentmail.store.destination import Tracked
from agentmail.system import streams
from agentmail.system.clock import parse_time

Spans = list[tuple[str, str]]
"""Pieces of a line, each with its style."""

STATE_STYLES = {"unread": "yellow", "recalled": "magenta", "expired": "magenta", "refused": "red"}
_WHERE = {"outbox": "in this host's outbox", "server": "on the server", "delivered": "in the recipient's mailbox"}


def local_time(timestamp: object, layout: str = "%Y-%m-%d %H:%M:%S") -> str:
    seconds = parse_time(timestamp)
    return time.strftime(layout, time.localtime(seconds)) if seconds and seconds < 3e10 else "?"


def parties(each: Tracked) -> Spans:
    sender, recipient = (text.one_line(str(each.envelope[side])) for side in ("from", "to"))
    return [(sender, "bold cyan"), (" -> ", "dim"), (recipient, "bold green")]


def heading(each: Tracked) -> Spans:
    envelope = each.envelope
    spans = [(f"{local_time(envelope['timestamp'])}  ", "dim"), *parties(each), (f"  #{envelope['id']}", "dim")]
    if envelope.get("reply_to"):
        spans.append((f"  re #{text.one_line(str(envelope['reply_to']))}", "dim"))
    return spans + marks(each)


def marks(each: Tracked) -> Spans:
    envelope, spans = each.envelope, []
    if envelope.get("urgent"):
        spans.append(("  urgent", "bold red"))
    spans += [(f"  {mark}", "bold blue") for mark in ("task", "done", "quiet") if envelope.get(mark)]
    if each.state != "read":
        spans.append((f"  {text.one_line(each.state)}", STATE_STYLES.get(each.state, "")))
    return spans


def _plain(each: Tracked) -> None:
    output.write("".join(piece for piece, _ in heading(each)) + "\n" + display.quote(each.envelope), sys.stdout)


def printer(as_json: bool) -> Callable[[Tracked], None]:
    if as_json:
        return lambda each: output.say_json(each.envelope)
    if not streams.is_terminal(sys.stdout):
        return _plain
    from rich.text import Text

    from agentmail.cli.views import screen

    terminal = screen.console()

    def coloured(each: Tracked) -> None:
        # Wrapped here, so that a long line cannot put a forged heading at the left margin.
        body = Text(text.visible(display.body(each.envelope)).removesuffix("\n"))
        rows = body.wrap(terminal, max(8, terminal.width - 2), overflow="fold")
        quoted = Text("\n").join(Text.assemble(("> ", "dim"), row) for row in rows)
        screen.show(terminal, Text.assemble(*heading(each)), quoted)

    return coloured


def receipt(each: Tracked) -> str:
    envelope = each.envelope
    fields = {
        "From": envelope["from"],
        "To": envelope["to"],
        "ID": envelope["id"],
        "State": each.state,
        "Where": _WHERE.get(each.where or ""),
        "Sent": local_time(envelope["timestamp"]),
        each.state.capitalize(): each.at and local_time(each.at),
        "Expires": each.state == "unread" and "expires_at" in envelope and local_time(envelope["expires_at"]),
        "In-Reply-To": envelope.get("reply_to"),
        "Thread": envelope.get("thread"),
        "Replaces": envelope.get("replaces"),
        "Urgent": envelope.get("urgent") and "yes",
    }
    return display.headers(fields) + display.quote(envelope)
