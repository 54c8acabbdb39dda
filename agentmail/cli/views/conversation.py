"""Messages as `log` and `show` print them."""

import os
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

from agentmail import text
from agentmail.cli import output
from agentmail.mail import display
from agentmail.store.destination import Tracked
from agentmail.system import streams
from agentmail.system.clock import parse_time

Spans = list[tuple[str, str]]
"""Pieces of a line, each with its style."""

STATE_STYLES = {"unread": "yellow", "recalled": "magenta", "expired": "magenta", "refused": "red"}
_SGR = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}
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
    if envelope.get("outcome") == "failed":
        spans.append(("  failed", "bold red"))
    if each.state != "read":
        spans.append((f"  {text.one_line(each.state)}", STATE_STYLES.get(each.state, "")))
    return spans


def _plain(each: Tracked) -> None:
    output.write("".join(piece for piece, _ in heading(each)) + "\n" + display.quote(each.envelope), sys.stdout)


def _styled(piece: str, style: str) -> str:
    if not style or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return piece
    codes = ";".join(str(_SGR[word]) for word in style.split())
    return f"\x1b[{codes}m{piece}\x1b[0m"


def _coloured(each: Tracked) -> None:
    from shutil import get_terminal_size

    from wcwidth import wrap

    # Wrapped here, so that a long line cannot put a forged heading at the left margin.
    width = max(8, get_terminal_size().columns - 2)
    lines = text.visible(display.body(each.envelope)).removesuffix("\n").split("\n")
    rows = [_styled("> ", "dim") + row for line in lines for row in wrap(line, width) or [""]]
    title = "".join(_styled(*span) for span in heading(each))
    output.write("\n".join([title, *rows, ""]), sys.stdout)


def printer(as_json: bool) -> Callable[[Tracked], None]:
    if as_json:
        return lambda each: output.say_json(each.envelope)
    return _coloured if streams.is_terminal(sys.stdout) else _plain


def receipt(each: Tracked, standing: Mapping[str, Any]) -> str:
    envelope = each.envelope
    fields = {
        "From": envelope["from"],
        "To": standing["to"],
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
        "Outcome": standing.get("outcome"),
        "Stalled": envelope.get("task") and standing.get("stalled"),
        "Waits-For": isinstance(earlier := standing.get("waits_for"), list) and ",".join(map(str, earlier)),
    }
    return display.headers(fields | display.of_a_task(envelope)) + display.quote(envelope)
