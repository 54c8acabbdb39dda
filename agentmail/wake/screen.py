"""What a pane's screen allows: a function from a screen to a verdict with its reason."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from agentmail import clis
from agentmail.clis import profile
from agentmail.terminals import cells, programs
from agentmail.terminals.base import Screen
from agentmail.terminals.cells import Row
from agentmail.wake import WAKE_LINE
from agentmail.wake.activity import Activity

_PROMPT = re.compile(r"[^<>❯›]{0,40}[>❯›]+")
_QUESTION = re.compile(r"\?\s*$|[\[(]y(es)?/no?[\])/]|\b(enter|esc) to (confirm|cancel|continue)", re.IGNORECASE)
_BUSY = re.compile(r"\besc to (interrupt|cancel)\b", re.IGNORECASE)
_SIGNS_OF_A_DIALOG = re.compile(r"\b(enter|esc|escape|shell mode)\b|\[y\]|↵|[❯›●▶] 1\. ", re.IGNORECASE)
UNKNOWN_SCREEN = "it shows a screen that agentmail does not know"
HOW_TO_BE_KNOWN = (
    'if it is one, have it run "agentmail name", start it with "agentmail run", '
    "or list it under agent_programs in ~/.config/agentmail/config.toml"
)
_COPY_MODE = "the pane is in copy mode"
_DRAFT = "its input is not empty"
_NO_PROMPT = "it shows no prompt"
_NOT_READING = "its program is not reading, and a shell would get the line"
_AT_WORK = (profile.BUSY, _NO_PROMPT, _NOT_READING)
SETTLED_AFTER = 3.0  # an agent CLI paints its prompt before its hooks and its first dialogs are ready


class Verdict(Enum):
    TYPE = auto()
    SUBMIT = auto()
    """Our line stands alone in the input."""
    HOLD = auto()
    NOTICE = auto()


class Reading(NamedTuple):
    verdict: Verdict
    reason: str = ""
    has_line: bool = False
    """Whether our line is in the input, alone or not."""
    agent: str = ""
    """The CLI whose profile decided."""
    at_rest: str | None = None
    """If it plainly waits at an empty prompt, what stands above that prompt."""
    is_a_persons: bool = False
    """Whether it shows a known shell, editor or REPL."""
    notice: str = WAKE_LINE

    @property
    def has_taken_the_line(self) -> bool:
        """After an Enter, whether the line has left an input that is still there, or a program that now works."""
        return not self.has_line and (self.verdict is not Verdict.HOLD or self.reason in _AT_WORK)


class KnownAgents(NamedTuple):
    """The evidence that a program with no adapter is an agent."""

    programs: Sequence[str] = ()
    """The names that the user's config lists."""
    processes: Sequence[tuple[int, int]] = ()
    """The pid and start of each that has itself run agentmail, or our hooks."""


def _squash(text: str) -> str:
    return "".join(text.split())


def read(screen: Screen, known: KnownAgents = KnownAgents()) -> Reading:  # noqa: B008
    job = screen.job
    names = (
        [clis.name_of(each) or programs.name(each) for each in job.programs]
        if job
        else [programs.plain(screen.command)]
    )
    agent = next((name for name in names if name in clis.MODULES), "")
    if theirs := _for_people(screen, names[: names.index(agent)] if agent else names):
        return Reading(Verdict.NOTICE, theirs, is_a_persons=True)
    rows = cells.parse(screen.rows, screen.cursor_y + 1)
    container = next((name for name in names if name in programs.CONTAINERS), None)
    # Another program can draw the same input. Only where the program is hidden does the screen have to do.
    may_be_a_cli = agent or container or job is None or _is_listed(screen, known) or _has_shown_itself(screen, known)
    # What an agent left on the screen stays after it has gone, but then the kernel is gathering lines again.
    if may_be_a_cli and not (job and job.by_line):
        for name in [agent] if agent else clis.MODULES:
            if found := clis.named(name).find_input(rows, screen):
                return _of_agent(name, found, rows, screen)
    if agent:
        return Reading(Verdict.HOLD, _instead_of_an_input(rows, screen), agent=agent)
    if job and not job.programs:  # one program is giving way to the next
        return Reading(Verdict.HOLD, profile.STARTING)
    if container:
        return Reading(Verdict.NOTICE, f"{container} is running, and may hold a shell")
    if job and not job.by_line and any(map(programs.is_interactive_shell, job.below)):
        return Reading(Verdict.NOTICE, f"{names[0]} is running a shell")
    if job and job.by_line and not job.echo:
        return Reading(Verdict.NOTICE, "it is asking for a password")
    return _of_unknown(rows, screen, known)


def holds_an_agent(screen: Screen, known: KnownAgents) -> bool:
    reading = read(screen, known)
    is_known = reading.agent or _is_listed(screen, known) or _has_shown_itself(screen, known)
    return bool(is_known) and not reading.is_a_persons


def _instead_of_an_input(rows: list[Row], screen: Screen) -> str:
    if screen.in_mode:
        return _COPY_MODE
    return profile.DIALOG if _SIGNS_OF_A_DIALOG.search(_text(rows)) else UNKNOWN_SCREEN


def _running(screen: Screen) -> Sequence[Sequence[str]]:
    return screen.job.programs if screen.job else ((screen.command,),)


def _is_listed(screen: Screen, known: KnownAgents) -> bool:
    listed = {*clis.WITHOUT_ADAPTERS, *map(programs.plain, known.programs)}
    return any(programs.called(each) & listed for each in _running(screen))


def _has_shown_itself(screen: Screen, known: KnownAgents) -> bool:
    """Tell whether the program has used agentmail, or is the one that `agentmail run` was given."""
    job = screen.job
    if job is None:
        return False
    was_run_as_one = screen.is_for_an_agent and not any(map(programs.is_interactive_shell, job.above))
    return was_run_as_one or bool(set(job.processes) & set(known.processes))


def _of_unknown(rows: list[Row], screen: Screen, known: KnownAgents) -> Reading:
    """Keys go only to a program that is known to be an agent."""
    if _is_listed(screen, known):
        return _of_other(rows, screen)
    running = _running(screen)
    # What an agent runs for a moment is not what the pane holds.
    main = next((each for each in running if programs.name(each) not in programs.SHELLS), running[0])
    what = programs.plain(programs.carried(main)[0])[:40]
    if programs.is_a_tool(main):
        return Reading(Verdict.NOTICE, f"{what} is running", is_a_persons=True)
    if _has_shown_itself(screen, known):
        return _of_other(rows, screen)
    notice = f"{WAKE_LINE}. This program is not known to be an agent; {HOW_TO_BE_KNOWN}"
    return Reading(Verdict.NOTICE, f"{what} is not known to be an agent; {HOW_TO_BE_KNOWN}", notice=notice)


def activity(screen: Screen, known: KnownAgents = KnownAgents()) -> Activity | None:  # noqa: B008
    """Return what the screen says that its agent is doing, if it says anything."""
    reading = read(screen, known)
    if reading.agent and not screen.in_mode:
        rows = [row.text for row in cells.parse(screen.rows, screen.cursor_y + 1)]
        if failure := clis.named(reading.agent).find_failure(rows):
            return Activity("failed", detail=failure)
    if reading.reason == profile.DIALOG:
        return Activity("blocked", detail="a dialog")
    if reading.reason == profile.BUSY:
        return Activity("busy")
    is_at_its_prompt = reading.verdict is not Verdict.HOLD or reading.reason == _DRAFT
    return Activity("idle") if reading.agent and is_at_its_prompt else None


def _for_people(screen: Screen, names: list[str]) -> str | None:
    for place, name in enumerate(names):
        shell = programs.is_interactive_shell(screen.job.programs[place]) if screen.job else name in programs.SHELLS
        if shell or name in programs.FOR_PEOPLE:
            return f"{name} is running"
    return None


def _of_agent(agent: str, found: profile.Input, rows: list[Row], screen: Screen) -> Reading:
    held, line = _squash(found.text), _squash(WAKE_LINE)
    starting = profile.STARTING if screen.job and screen.job.age < SETTLED_AFTER else ""
    if reason := _COPY_MODE if screen.in_mode else found.obstacle or starting:
        return Reading(Verdict.HOLD, reason, line in held, agent)
    if found.empty:
        # The rows just above the input hold hints that come and go.
        return Reading(Verdict.TYPE, agent=agent, at_rest=_text(rows[: max(0, found.top - 4)]))
    if held == line:
        return Reading(Verdict.SUBMIT, has_line=True, agent=agent)
    return Reading(Verdict.HOLD, _DRAFT, line in held, agent)


def _text(rows: list[Row]) -> str:
    return "\n".join(row.text for row in rows)


def _is_prompt(text: str) -> bool:
    return not text.strip() or bool(_PROMPT.fullmatch(text.strip()))


def _line_in_input(rows: list[str], screen: Screen) -> tuple[int, str, str] | None:
    """The row where our line starts and the text on each side of it, if it reaches the cursor's row by wrapping."""
    line = _squash(WAKE_LINE)
    if rows[screen.cursor_y].strip():
        for top in range(screen.cursor_y, -1, -1):
            before, found, after = _squash("".join(rows[top : screen.cursor_y + 1])).partition(line)
            if found:
                return top, before, after
            if top and len(rows[top - 1]) < screen.width - 1:
                break
    return None


def falls_to_a_shell(screen: Screen) -> bool:
    """Whether a line that the program does not read would be run by a shell when the program ends."""
    job = screen.job
    return bool(job and job.by_line and any(map(programs.may_become_a_shell, job.programs + job.above)))


def _may_be_starting(screen: Screen) -> bool:
    """The kernel would echo a line, and the program would throw it away as it takes over the terminal."""
    job = screen.job
    return bool(job and job.by_line and job.computing and not job.reading)


def _of_other(parsed: list[Row], screen: Screen) -> Reading:
    """The cautious rule, for a program that we do not know."""
    rows = [row.text for row in parsed]
    if parsed[screen.cursor_y].is_suggestion(screen.cursor_x):
        rows[screen.cursor_y] = rows[screen.cursor_y][: screen.cursor_x].rstrip()
    ours = _line_in_input(rows, screen)
    top = ours[0] if ours else screen.cursor_y
    above = next((row for row in reversed(rows[:top]) if row), "")
    row = rows[screen.cursor_y]
    prompted = bool(ours[1] if ours else row)
    if screen.in_mode:
        reason = _COPY_MODE
    elif any(_BUSY.search(each) for each in [above, *rows[screen.cursor_y :]]):
        reason = (
            profile.BUSY
            if any("esc to interrupt" in each.lower() for each in rows)
            else "it is busy, or a dialog is open"
        )
    elif _QUESTION.search(above) or (not ours and _QUESTION.search(row)):
        reason = "it is asking a question"
    elif screen.job and not (screen.job.reading or prompted) and falls_to_a_shell(screen):
        reason = _NOT_READING
    elif not ours and _may_be_starting(screen) and not prompted:
        reason = _NO_PROMPT
    elif ours and _is_prompt(ours[1]) and not ours[2]:
        return Reading(Verdict.SUBMIT, has_line=True)
    elif ours or not _is_prompt(row) or screen.cursor_x < len(row):
        reason = _DRAFT
    elif not row and (screen.cursor_x or not screen.cursor_visible):
        reason = _NO_PROMPT
    else:
        return Reading(Verdict.TYPE, at_rest=_text(parsed[:top]) if row else None)
    return Reading(Verdict.HOLD, reason, bool(ours))
