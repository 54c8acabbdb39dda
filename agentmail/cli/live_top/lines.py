"""The live `top` as lines of styled text. Names and mail reach the screen only as text."""

from itertools import zip_longest

from prompt_toolkit.utils import get_cwidth

from agentmail import text
from agentmail.cli.live_top.model import EVERYONE, Model
from agentmail.cli.views import conversation, top
from agentmail.cli.views.conversation import Spans
from agentmail.mail import display
from agentmail.store import names
from agentmail.store.destination import Tracked
from agentmail.team.board import AgentRow, Board

_MOST_ALERTS = 3
_WIDE = 120
"""From this many columns on, the table has room for each agent's CLI and branch."""
_SIDE_BY_SIDE = 160
_USUAL_SCREEN = 122


def _cut(content: str, width: int) -> tuple[str, str]:
    """Split a text after as much as fits into that many columns."""
    used = 0
    for place, letter in enumerate(content):
        used += get_cwidth(letter)
        if used > width:
            return content[:place], content[place:]
    return content, ""


def _cell(content: str, width: int) -> str:
    content = text.one_line(content)
    if _cut(content, width)[1]:
        content = _cut(content, width - 1)[0] + "…"
    return content + " " * (width - get_cwidth(content))


def _wrapped(content: str, width: int) -> list[str]:
    rows = []
    while True:
        row, rest = _cut(content, max(2, width))
        if rest and " " in row[width // 2 :]:
            row = row[: row.rindex(" ") + 1]
        rows.append(row)
        content = content[len(row) :]
        if not content:
            return rows


def _alerts(board: Board, width: int) -> list[Spans]:
    banner = top.banner(board._replace(stalls=board.stalls[:_MOST_ALERTS]), inbox_hint="n finds it, and a answers")
    if len(board.stalls) > _MOST_ALERTS:
        banner.append((f"and {len(board.stalls) - _MOST_ALERTS} more; n goes to the next one", "red"))
    return [[(row, style)] for line, style in banner for row in _wrapped(line, width)[:2]]


def _table(model: Model, width: int, room: int) -> list[Spans]:
    board = model.view.board
    longest = max((get_cwidth(row.name) for row in board.agents), default=0)
    widths = {"AGENT": max(5, min(longest, width // 5)), "STATE": 7, "FOR": 6, "UNREAD": 6, "OWES": 4}
    if width >= _WIDE:
        widths |= {"CLI": 8, "BRANCH": 20}
    widths["NOTE"] = max(4, width - sum(widths.values()) - 2 * len(widths) - 2)
    rows = [_row(model, None, widths), *(_row(model, row, widths) for row in board.agents)]
    place = model.names.index(model.selected) if model.selected in model.names else 0
    first = max(0, min(place - room // 2, len(rows) - room))
    heading = "  " + "  ".join(_cell(title, size) for title, size in widths.items()).rstrip()
    if len(rows) > room:
        heading += f"  (rows {first + 1}-{first + room} of {len(rows)})"
    return [[(heading, "bold")], *rows[first : first + room]]


def _row(model: Model, row: AgentRow | None, widths: dict[str, int]) -> Spans:
    board = model.view.board
    if row is None:
        cells = {"AGENT": (EVERYONE, "bold"), "NOTE": (top.tally(board), "dim")}
    else:
        cells = top.cells(board, row) | {"CLI": (row.cli or "", ""), "BRANCH": (row.branch or "", "")}
    is_selected = model.selected == (row.name if row else EVERYONE)
    spans = [("> " if is_selected else "  ", "")]
    for title, size in widths.items():
        content, style = cells.get(title, ("", ""))
        spans.append((_cell(content, size) + ("" if title == "NOTE" else "  "), style))
    return [(piece, "reverse") for piece, _ in spans] if is_selected else spans


def _rule(title: str, width: int) -> Spans:
    title = _cell(f"── {title}", width - 1).rstrip()
    return [(f"{title} " + "─" * (width - get_cwidth(title) - 1), "dim")]


def _about(model: Model, width: int) -> list[Spans]:
    """Return the rule above the mail, and all that is known of the selected agent."""
    row = model.agent
    facts = [row.name, row.cli, row.branch, row.folder] if row else ["the whole team's mail"]
    lines = [_rule(" · ".join(filter(None, facts)), width)]
    last_words = " ".join(model.view.last_words.split()) if model.view.about == model.selected else ""
    for label, content in [*(top.particulars(row) if row else []), *([("Said", last_words)] if last_words else [])]:
        lines += [[(each, "")] for each in _wrapped(text.one_line(f"{label}: {content}"), width)[:2]]
    return lines


def _threads(mail: list[Tracked]) -> list[Tracked]:
    """Put each thread's messages together, with the thread that was last written to at the end."""
    threads: dict[str, list[Tracked]] = {}
    for each in mail:
        thread = str(each.envelope.get("thread") or each.envelope["id"])
        threads[thread] = [*threads.pop(thread, []), each]
    return [each for thread in threads.values() for each in thread]


def _message(each: Tracked, width: int) -> list[Spans]:
    envelope = each.envelope
    indent = "  " if envelope.get("reply_to") else ""
    sent = conversation.local_time(envelope["timestamp"], "%H:%M")
    heading = [(f"{indent}{sent}  ", "dim"), *conversation.parties(each), *conversation.marks(each)]
    if envelope["to"] == names.PERSON and each.state == "unread":
        heading.append(("  FOR YOU", "bold magenta"))
    body = text.visible(display.body(envelope)).expandtabs(4).removesuffix("\n").split("\n")
    rows = [row for line in body for row in _wrapped(line, width - len(indent) - 2)]
    return [heading, *([(f"{indent}> ", "dim"), (row, "")] for row in rows)]


def _mail(model: Model, width: int, room: int) -> list[Spans]:
    """Return the end of the mail, or an earlier part if the person has scrolled up."""
    view = model.view
    if view.about != model.selected:
        return []
    lines: list[Spans] = []
    for each in reversed(_threads(view.mail)):
        lines = _message(each, width) + lines
        if len(lines) >= room + model.scrolled:
            break
    model.scrolled = max(0, min(model.scrolled, len(lines) - room))
    end = len(lines) - model.scrolled
    return lines[max(0, end - room) : end] or [[("No mail yet.", "dim")]]


def page(model: Model, width: int, height: int) -> list[Spans]:
    """Return at most `height` lines: the alerts, the agents, and the selected agent's screen and mail."""
    alerts, about = _alerts(model.view.board, width), _about(model, width)
    table = _table(model, width, max(2, (height - len(alerts)) // 2 - 1))
    above = [*alerts, *table, *about]
    return [*above, *_screen_and_mail(model, width, max(1, height - len(above)))][:height]


def _screen(rows: list[str], width: int, room: int) -> list[Spans]:
    """Return the end of an agent's screen. Its blank rows are left out if it does not fit."""
    rows = rows if len(rows) <= room else [row for row in rows if row.strip()]
    return [[("│ ", "dim"), (_cell(row, width - 2), "")] for row in rows[-room:]]


def _screen_and_mail(model: Model, width: int, room: int) -> list[Spans]:
    """They stand side by side where there is room, and otherwise the screen is above."""
    rows = model.view.screen if model.view.about == model.selected else []
    if not rows:
        return _mail(model, width, room)
    if model.shows_only_the_screen:
        return _screen(rows, width, room)
    if width >= _SIDE_BY_SIDE:
        left = min(width * 2 // 3, _USUAL_SCREEN)
        pairs = zip_longest(_screen(rows, left, room), _mail(model, width - left - 3, room))
        return [[*(screen or [(" " * left, "")]), (" │ ", "dim"), *(mail or [])] for screen, mail in pairs]
    mail = _mail(model, width, max(1, room // 2, room - len(rows) - 1))
    return [*_screen(rows, width, max(1, room - len(mail) - 1)), _rule("its mail", width), *mail]


def outcome(model: Model, width: int) -> list[Spans]:
    style = "bold red" if model.said.startswith("error: ") else "green"
    return [[(row, style)] for row in _wrapped(text.one_line(model.said), width)[:3]] if model.said else []
