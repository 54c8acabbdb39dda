import json

import pytest

from agentmail.system.tty import Job
from agentmail.terminals import cells
from agentmail.terminals.base import Screen
from agentmail.wake.screen import UNKNOWN_SCREEN, WAKE_LINE, KnownAgents, Verdict, activity, read
from tests.support.team import FIXTURES

CAPTURES = sorted(f"{path.parent.name}/{path.stem}" for path in (FIXTURES / "screens").glob("*/*.json"))
VERDICTS = {"wake": Verdict.TYPE, "submit": Verdict.SUBMIT, "hold": Verdict.HOLD, "notice": Verdict.NOTICE}
STARTED_AS = {
    "claude": ("/home/me/.local/share/claude/versions/2.1.358",),
    "codex": ("node", "/usr/lib/node_modules/@openai/codex/bin/codex.js"),
    "gemini": ("node", "--max-old-space-size=4096", "/usr/bin/gemini"),
    "opencode": ("/usr/lib/node_modules/opencode-ai/bin/opencode.exe",),
    "pi": ("pi",),
    "qwen": ("node", "--expose-gc", "/usr/lib/node_modules/@qwen-code/qwen-code/cli.js"),
    "copilot": ("node", "/usr/lib/node_modules/@github/copilot/npm-loader.js"),
    "kimi": ("kimi-code", "", ""),
    "cline": ("/usr/lib/node_modules/cline/bin/.cline",),
}


def captured(name):
    """A screen of a real CLI, and the model-labelled verdict."""
    kept = json.loads((FIXTURES / "screens" / f"{name}.json").read_bytes())
    place = (kept["cursor_x"], kept["cursor_y"], bool(kept["cursor_flag"]), kept["pane_width"])
    state = (bool(kept["pane_in_mode"]), bool(kept["alternate_on"]), kept["pane_current_command"], kept["pane_title"])
    return Screen(kept["rows"], *place, *state), VERDICTS[kept["expect"]]


def screen(picture, **fields):
    """`|` marks the cursor."""
    rows = picture.split("\n")
    y = next(number for number, row in enumerate(rows) if "|" in row)
    plain = Screen([row.replace("|", "") for row in rows], rows[y].index("|"), y, True, 100, False, False, "aider", "")
    return plain._replace(**fields)


@pytest.mark.parametrize("picture", ["|", "done\n|", "> |", ">>> |", "aider> |", "❯\u00a0|", "› |"])
def test_a_blank_row_or_a_bare_prompt_is_typed_at(picture):
    assert read(screen(picture)).verdict is Verdict.TYPE


@pytest.mark.parametrize(
    "picture",
    [
        *("> half typed|", "> |half typed", "> a <b>|", "> one > |", "Password: |", "> one\n  |", "working...|"),
        *("Continue? |", "Overwrite it?\n> |", "Delete [y/N]\n|", "> |\nesc to interrupt"),
        *(f"> mine {WAKE_LINE}|", f"> {WAKE_LINE} mine|"),
    ],
)
def test_anything_else_is_held_with_a_reason(picture):
    reading = read(screen(picture))
    assert reading.verdict is Verdict.HOLD
    assert reading.reason


@pytest.mark.parametrize(("computing", "verdict"), [(True, Verdict.HOLD), (False, Verdict.TYPE)])
def test_a_program_that_is_still_starting_on_a_blank_screen_is_not_typed_to(computing, verdict):
    job = Job((("aider",),), by_line=True, echo=True, computing=computing)
    assert read(screen("|", job=job)).verdict is verdict


def test_our_line_is_submitted_only_while_it_is_in_the_input():
    assert read(screen(f"> {WAKE_LINE}|")).verdict is Verdict.SUBMIT
    assert not read(screen(f"> {WAKE_LINE}\n> |")).has_line


@pytest.mark.parametrize("command", ["bash", "-zsh", "fish", "vim", "less", "ssh", "sudo", "PWSH.EXE"])
def test_programs_for_people_get_a_notice(command):
    assert read(screen("❯ |", command=command)).verdict is Verdict.NOTICE


@pytest.mark.parametrize("name", CAPTURES)
def test_every_captured_screen_is_read_rightly(name):
    seen, verdict = captured(name)
    running = STARTED_AS[name.partition("/")[0]] if seen.command == "node" else (seen.command,)
    reading = read(seen._replace(job=Job((running,), age=10)))
    assert reading.verdict is verdict
    assert bool(reading.reason) == (verdict in (Verdict.HOLD, Verdict.NOTICE))


def test_a_young_codex_whose_hints_our_line_has_hidden_is_not_taken_to_be_starting():
    seen, _ = captured("codex/line")
    young = seen._replace(rows=seen.rows[:-1], job=Job((STARTED_AS["codex"],), age=10))
    assert read(young).verdict is Verdict.SUBMIT


@pytest.mark.parametrize("name", [name for name in CAPTURES if "exited" not in name])
def test_an_agent_started_by_a_wrapper_script_is_read_the_same(name):
    seen, verdict = captured(name)
    cli = name.partition("/")[0]
    reading = read(seen._replace(command="bash", job=Job((("/bin/bash", "./start.sh"), STARTED_AS[cli]), age=10)))
    assert (reading.verdict, reading.agent) == (verdict, cli)


@pytest.mark.parametrize("cli", STARTED_AS)
def test_an_agent_that_has_only_just_started_is_held(cli):
    assert read(captured(f"{cli}/idle")[0]._replace(job=Job((STARTED_AS[cli],), age=1))).reason == "it is starting"


@pytest.mark.parametrize("cli", STARTED_AS)
def test_a_prompt_that_an_agent_left_behind_does_not_hide_a_shell(cli):
    assert read(captured(f"{cli}/idle")[0]._replace(job=Job((("-zsh",),)))).verdict is Verdict.NOTICE


@pytest.mark.parametrize("name", [name for name in CAPTURES if "draft" in name])
def test_a_draft_is_held_on_a_screen_without_colours_too(name):
    seen, _ = captured(name)
    assert (
        read(
            seen._replace(
                job=Job((STARTED_AS[name.partition("/")[0]],)), rows=[row.text for row in cells.parse(seen.rows, 0)]
            )
        ).verdict
        is Verdict.HOLD
    )


def test_words_in_the_conversation_do_not_make_an_agent_busy():
    for name in ("claude/idle", "codex/idle", "gemini/idle"):
        seen, _ = captured(name)
        rows = list(seen.rows)
        rows[seen.cursor_y - 5] = "  Shall I say esc to interrupt, or esc to cancel?"
        assert read(seen._replace(rows=rows)).verdict is Verdict.TYPE


@pytest.mark.parametrize(
    ("style", "verdict"),
    [("2", Verdict.TYPE), ("2;22", Verdict.HOLD), ("38;5;2", Verdict.HOLD), ("38;2;2;2;2", Verdict.HOLD)],
)
def test_a_dim_suggestion_is_empty_and_a_colour_is_not_dim(style, verdict):
    assert read(screen(f"> |\x1b[{style}mtry this\x1b[0m")).verdict is verdict


@pytest.mark.parametrize(
    ("job", "verdict"),
    [
        (Job((("bash", "--rcfile", "mine", "-l"),)), Verdict.NOTICE),
        (Job((("python3", "/usr/bin/xonsh"),)), Verdict.NOTICE),
        (Job((("git", "log"), ("less",))), Verdict.NOTICE),
        (Job((("docker", "run", "-it", "debian"),)), Verdict.NOTICE),
        (Job((("script",),), below=(("zsh", "-i"),)), Verdict.NOTICE),
        (Job((("bash", "-e", "worker.sh"),)), Verdict.NOTICE),
        (Job((("bash", "-e", "aider.sh"), ("aider",))), Verdict.TYPE),
        (Job((("sh", "-c", "aider"), ("python", "aider"))), Verdict.TYPE),
    ],
)
def test_a_prompt_is_judged_by_what_runs_behind_it(job, verdict):
    assert read(screen("❯ |", job=job)).verdict is verdict


FROM_A_SHELL = {"above": (("-bash",),), "processes": ((7, 70),)}


@pytest.mark.parametrize(
    ("arguments", "picture", "job", "known", "verdict"),
    [
        ("python3 bot.py", "> |", FROM_A_SHELL, KnownAgents(), Verdict.NOTICE),
        ("python3 bot.py", "> |", FROM_A_SHELL, KnownAgents(processes=[(7, 70)]), Verdict.TYPE),
        ("python3 bot.py", "> |", FROM_A_SHELL, KnownAgents(processes=[(7, 71)]), Verdict.NOTICE),
        ("python3 bot.py", "> |", FROM_A_SHELL, KnownAgents(programs=["Bot.py"]), Verdict.TYPE),
        ("python3 /bin/aider", "> |", FROM_A_SHELL, KnownAgents(), Verdict.TYPE),
        ("python3 bot.py", "release tag> |", {}, KnownAgents(), Verdict.NOTICE),
        ("python3 bot.py", "|", {}, KnownAgents(), Verdict.NOTICE),
        ("python3 bot.py", "Press Enter to deploy.\n|", {}, KnownAgents(), Verdict.NOTICE),
        ("python3.12 -q", ">>> |", {}, KnownAgents(), Verdict.NOTICE),
        ("node", "> |", FROM_A_SHELL, KnownAgents(processes=[(7, 70)]), Verdict.NOTICE),
        ("psql app", "app=> |", {}, KnownAgents(), Verdict.NOTICE),
        ("cat", "|", {}, KnownAgents(), Verdict.NOTICE),
    ],
)
def test_keys_need_evidence_that_the_program_is_an_agent(arguments, picture, job, known, verdict):
    assert read(screen(picture, job=Job((tuple(arguments.split()),), **job)), known).verdict is verdict


def test_a_pane_whose_program_cannot_be_seen_for_a_moment_is_held():
    assert read(screen("|", job=Job(()))).verdict is Verdict.HOLD


@pytest.mark.parametrize("cli", STARTED_AS)
def test_a_program_that_only_looks_like_a_cli_gets_no_keys_until_it_is_known(cli):
    seen = captured(f"{cli}/idle")[0]._replace(job=Job((("python3", "menu.py"),), processes=((7, 70),)))
    assert read(seen).verdict is Verdict.NOTICE
    assert read(seen, KnownAgents(processes=[(7, 70)])).verdict is Verdict.TYPE


@pytest.mark.parametrize(("job", "verdict"), [({}, Verdict.TYPE), (FROM_A_SHELL, Verdict.NOTICE)])
def test_the_program_that_run_was_given_is_an_agent_and_what_its_shell_starts_is_not(job, verdict):
    assert read(screen("> |", job=Job((("python3", "bot.py"),), **job), is_for_an_agent=True)).verdict is verdict


@pytest.mark.parametrize("name", [name for name in CAPTURES if name.endswith(("dialog", "/trust"))])
def test_a_dialog_is_called_one(name):
    seen = captured(name)[0]._replace(job=Job((STARTED_AS[name.partition("/")[0]],)))
    assert activity(seen).state == "blocked"


def test_a_screen_that_no_profile_knows_is_called_that():
    seen = screen("a new design\n» |", job=Job((STARTED_AS["codex"],)))
    assert (read(seen)[:2], activity(seen)) == ((Verdict.HOLD, UNKNOWN_SCREEN), None)
