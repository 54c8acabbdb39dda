"""What reaches a real pane."""

import shlex
import sys

import pytest

from agentmail.system import processes
from agentmail.terminals.tmux import Tmux
from agentmail.wake import WAKE_LINE
from tests.support.team import SHELL, eventually, linux_only, require

PASTE = f"\x1b[200~{WAKE_LINE}\x1b[201~"


def keys(team, label="bob"):
    return "".join(team.journal(label, "keys"))


def call_agents(team, *programs):
    (config := team.home / ".config" / "agentmail").mkdir(parents=True)
    (config / "config.toml").write_text(f"agent_programs = {list(programs)}")


def mail_bob(team, mailman, **settings):
    team.send("alice", "bob", "secret words")
    mailman.open(**settings)


def test_the_line_goes_in_as_a_paste_and_enter_follows(team, mailman):
    team.agent("bob")
    mail_bob(team, mailman)
    assert WAKE_LINE.startswith("Check your agentmail")
    assert keys(team) == PASTE + "\r"
    assert team.tmux("list-buffers") == ""


def test_a_narrow_pane_wraps_the_line_and_is_woken(team, mailman):
    team.agent("bob", opener=["new-session", "-x", 20, "-y", 10, "-n", "bob"])
    mail_bob(team, mailman)
    assert keys(team) == PASTE + "\r"
    assert mailman.said("woke bob")


def test_only_the_agents_own_pane_gets_it_even_when_panes_are_synchronized(team, mailman):
    team.agent("bob")
    team.join("bob")
    team.agent("bob", label="beside", opener=["split-window", "-t", team.panes["bob"]["id"]])
    team.on_pane("beside", "select-pane")
    team.on_pane("bob", "set-option", "-w", "synchronize-panes", "on")
    mail_bob(team, mailman)
    assert team.wakes("bob") == 1
    assert keys(team, "beside") == ""


def test_a_program_that_is_not_known_to_be_an_agent_gets_no_key_and_is_told_how_to_be_one(team, mailman):
    team.agent("bob", program="deploy.py")
    mail_bob(team, mailman)
    eventually(lambda: "agent_programs" in team.screen("bob"))
    assert WAKE_LINE in team.screen("bob")
    assert team.journal("bob", "keys") == []
    assert mailman.said("deploy.py is not known to be an agent")


def test_an_agent_that_reads_lines_is_typed_to(team, mailman):
    (team.repo / "aider").write_text("print('got', repr(input('ready> '))); input()")
    team.window("bob", [sys.executable, "aider"])
    eventually(lambda: "ready" in team.screen("bob"))
    mail_bob(team, mailman)
    eventually(lambda: f"got {WAKE_LINE!r}" in team.screen("bob"))
    assert mailman.said("woke bob")


@pytest.mark.parametrize("obstacle", ["draft", "dialog", "copy mode"])
def test_a_held_wake_sends_no_key_is_logged_once_and_goes_within_2_seconds_of_clearing(team, mailman, obstacle):
    block, clear = {
        "draft": (
            lambda: team.on_pane("bob", "send-keys", "delete the"),
            lambda: team.on_pane("bob", "send-keys", "C-u"),
        ),
        "dialog": (lambda: team.toggle_dialog("bob"),) * 2,
        "copy mode": (
            lambda: team.on_pane("bob", "copy-mode"),
            lambda: team.on_pane("bob", "send-keys", "-X", "cancel"),
        ),
    }[obstacle]
    team.agents("bob", "carol")
    block()
    eventually(lambda: obstacle != "draft" or "delete the" in team.screen("bob"))
    before = keys(team)
    team.send("alice", "carol", "hi")
    mail_bob(team, mailman)
    mailman.pass_time(5)
    assert keys(team) == before
    assert mailman.said("holding the wake of bob") == 1
    assert team.wakes("carol") == 1
    clear()
    eventually(lambda: "delete" not in team.screen("bob"))
    mailman.pass_time(2)
    assert team.wakes("bob") == 1


def test_a_swallowed_enter_is_pressed_again(team, mailman):
    team.agent("bob", "swallow=1")
    mail_bob(team, mailman)
    assert keys(team) == PASTE + "\r\r"
    assert team.wakes("bob") == 1


def test_enters_are_bounded_and_a_later_try_does_not_retype(team, mailman):
    team.agent("bob", "swallow=3")
    mail_bob(team, mailman)
    assert keys(team) == PASTE + "\r" * 3
    assert mailman.said("still in its input")
    mailman.pass_time(10)
    assert keys(team) == PASTE + "\r" * 4
    assert team.wakes("bob") == 1


def test_a_pane_that_never_echoed_gets_no_enter_no_second_paste_and_a_notice(team, mailman):
    team.agent("bob", "echo=0")
    mail_bob(team, mailman)
    mailman.pass_time(2)
    assert keys(team) == PASTE
    assert mailman.said("left bob a notice") == 1
    eventually(lambda: WAKE_LINE in team.screen("bob"))


def test_a_shell_gets_a_notice_which_spends_no_wake_and_runs_nothing(team, mailman):
    team.window("bob", SHELL)
    eventually(lambda: "$" in team.screen("bob"))
    team.ok("bob", "status", "ready")
    team.on_pane("bob", "send-keys", "touch half")
    mail_bob(team, mailman)
    eventually(lambda: WAKE_LINE in team.screen("bob"))
    mailman.pass_time(70)
    assert mailman.said("left bob a notice") == 1
    assert "notified_at" not in team.entry("bob")
    assert "secret" not in team.screen("bob")
    team.on_pane("bob", "send-keys", "way", "Enter")
    eventually((team.repo / "halfway").exists)
    assert not (team.repo / "half").exists()


def test_over_a_full_screen_program_the_notice_goes_to_the_status_line(team, mailman):
    team.window("bob", [sys.executable, "-c", "print('\\x1b[?1049hfull screen'); input()"])
    attach = ["env", "-u", "TMUX", "tmux", "-S", team.root / "main.socket", "attach"]
    team.window("person", attach, server="outer")
    eventually(lambda: "full screen" in team.screen("person"))
    mail_bob(team, mailman, wake="notice")
    eventually(lambda: WAKE_LINE in team.screen("person"))
    assert WAKE_LINE not in team.screen("bob")


def from_a_shell(team, command, shown):
    team.window("bob", SHELL)
    eventually(lambda: "$" in team.screen("bob"))
    team.on_pane("bob", "send-keys", command, "Enter")
    eventually(lambda: shown in team.screen("bob").partition("\n")[2])


@linux_only
def test_a_shell_script_that_has_run_agentmail_and_reads_lines_is_typed_to(team, mailman):
    (team.repo / "worker.sh").write_text(
        f'{shlex.join(team.command)} name; echo ready; while read -r line; do echo "got $line"; done'
    )
    from_a_shell(team, "bash worker.sh", "ready")
    mail_bob(team, mailman)
    mailman.pass_time(2)
    eventually(lambda: f"got {WAKE_LINE}" in team.screen("bob"))


@pytest.mark.parametrize("with_proc", [True, False], ids=["as here", "as on macOS"])
def test_a_job_that_does_not_read_is_held_so_that_its_shell_never_gets_the_line(team, mailman, monkeypatch, with_proc):
    require("ps")
    monkeypatch.setattr(processes, "HAS_PROC", processes.HAS_PROC and with_proc)
    call_agents(team, "sleep")
    from_a_shell(team, "sh -c 'echo building; exec sleep 600'", "building")
    mail_bob(team, mailman)
    assert mailman.said("a shell would get the line")
    assert WAKE_LINE not in team.screen("bob")
    team.on_pane("bob", "send-keys", "C-c")
    eventually(lambda: team.screen("bob").rstrip().endswith("$"))
    mailman.pass_time(2)
    assert mailman.said("left bob a notice: bash is running")


def test_a_line_that_a_prompt_did_not_read_is_taken_back_from_its_shell(team, mailman):
    call_agents(team, "sh")
    from_a_shell(team, "sh -c 'printf \"sleepy> \"; until [ -e go ]; do sleep 0.05; done'; echo over", "sleepy>")
    mail_bob(team, mailman)
    assert mailman.said("taken back")
    (team.repo / "go").touch()
    team.on_pane("bob", "send-keys", "touch after", "Enter")
    eventually((team.repo / "after").exists)
    assert "not found" not in team.screen("bob")


def test_a_password_prompt_gets_a_notice_and_no_key(team, mailman):
    team.window("bob", [sys.executable, "-c", "import getpass; print('got', repr(getpass.getpass('key> '))); input()"])
    eventually(lambda: "key>" in team.screen("bob"))
    mail_bob(team, mailman)
    assert mailman.said("left bob a notice: it is asking for a password")
    team.on_pane("bob", "send-keys", "sesame", "Enter")
    eventually(lambda: "got 'sesame'" in team.screen("bob"))


@pytest.mark.parametrize(("line", "notices"), [("cat", 1), ("sh -c 'read line'", 3)])
def test_a_persons_program_gets_one_notice_and_an_unknown_one_reminders(team, mailman, line, notices):
    from_a_shell(team, f"echo ready; {line}", "ready")
    mail_bob(team, mailman)
    mailman.pass_time(125)
    assert mailman.said("left bob a notice") == notices
    assert bool(mailman.said("agent_programs")) == (notices > 1)


def test_a_wake_that_a_dialog_swallowed_goes_again(team, mailman, monkeypatch):
    team.agent("bob", "swallow=1")
    team.ok("bob", "status", "ready")
    press_enter = Tmux.press_enter
    with monkeypatch.context() as patch:
        patch.setattr(Tmux, "press_enter", lambda *given: (press_enter(*given), swallow_into_a_dialog(team)))
        mail_bob(team, mailman)
    assert "notified_at" not in team.entry("bob")
    team.toggle_dialog("bob")
    mailman.pass_time(2)
    assert team.wakes("bob") == 1


def swallow_into_a_dialog(team):
    eventually(lambda: "\r" in keys(team))
    team.toggle_dialog("bob")


def test_only_urgent_mail_wakes_a_ready_agent_again(team, mailman):
    team.agent("bob")
    team.ok("bob", "status", "ready")
    mail_bob(team, mailman)
    team.send("alice", "bob", "more")
    mailman.pass_time(5)
    assert team.wakes("bob") == 1
    team.send("alice", "bob", "now", "--urgent")
    mailman.pass_time(70)
    assert team.wakes("bob") == 2


def test_a_broadcast_leaves_out_a_persons_window_that_has_never_used_agentmail(team):
    team.agents("alice", "bob")
    for name in ("notes", "joined"):
        team.window(name, SHELL)
    team.join("joined")
    assert [each["to"] for each in team.ok("alice", "send", "@all", "hi", "--json").objects] == ["bob", "joined"]
