"""`agentmail run`, on a pty with no tmux."""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from agentmail import terminals
from agentmail.cli import arguments
from agentmail.mailman import typist
from agentmail.terminals.base import Occupied, Unreachable
from agentmail.wake import WAKE_LINE, screen
from tests.support.bare_terminal import BareTerminal, run_stand_in, stand_in
from tests.support.team import SHELL, eventually, unix_only

RULES = typist.Rules(screen.KnownAgents(), False, True, True, True, False)


@pytest.fixture
def opened():
    """The terminals to close afterwards."""
    found = []
    yield found
    for terminal in found:
        terminal.close()


@pytest.fixture
def bob(team, program, no_mailman_starts, opened):
    opened.append(run_stand_in(team, "bob", env={"TERM_PROGRAM": "iTerm.app"}))
    return opened[-1]


@pytest.fixture
def run(team, program, no_mailman_starts, opened):
    def start(*words, **options):
        opened.append(BareTerminal(team, *team.command, "run", *words, **options))
        return opened[-1]

    return start


def backend(terminal):
    address = terminal.address_of("bob")
    return terminals.connect(address.server), address


def keys(team):
    return "".join(team.journal("bob", "keys"))


@unix_only
def test_it_starts_a_mailman_that_waits_for_a_draft_and_then_wakes_once(team, program, opened):
    opened.append(terminal := run_stand_in(team, "bob"))
    terminal.type(b"half")
    terminal.shows(b"agent> half")
    team.send("alice", "bob", "hello")
    log = team.store / "mailman.log"
    eventually(lambda: log.exists() and "its input is not empty" in log.read_text())
    terminal.type(b"\x15")
    eventually(lambda: team.wakes("bob"))
    assert keys(team) == f"half\x15\x1b[200~{WAKE_LINE}\x1b[201~\r"


@unix_only
def test_keys_are_held_for_a_wake_and_reports_are_not(team, bob):
    pty, pane = backend(bob)
    pty.look(pane)
    with pty.holding_keys(pane):
        with pytest.raises(Occupied, match="another wake"), terminals.connect(pane.server).holding_keys(pane):
            pass
        bob.type(b"\x1b[3;1R")
        eventually(lambda: keys(team) == "\x1b[3;1R")
        bob.type(b"mine")
        pty.paste(pane, "ours")
        pty.press_enter(pane)
        eventually(lambda: team.journal("bob", "line"))
    eventually(lambda: keys(team) == "\x1b[3;1R\x1b[200~ours\x1b[201~\rmine")
    with pytest.raises(Occupied, match="typing"), pty.holding_keys(pane):
        pass


@unix_only
def test_bytes_size_and_alerts_pass_and_a_crash_of_the_screen_model_ends_only_the_wakes(team, bob):
    pty, pane = backend(bob)
    bob.resize(12, 40)
    eventually(lambda: pty.look(pane).width == 40)
    pty.announce("come", alert=True)
    bob.shows(b"\x1b]9;come\a")

    with open(pty.look(pane).tty, "wb", buffering=0) as inner:
        assert os.get_terminal_size(inner.fileno()) == (40, 12)
        inner.write(drawn := bytes(range(256)) + b"\x18\x1b[c\x1b[6n\x1b]2;unfinished")
    bob.shows(drawn)
    with pytest.raises(Occupied, match="middle of drawing"):
        pty.announce("come", alert=True)
    assert keys(team) == ""

    (model,) = [each for each in psutil.Process(bob.child.pid).children() if not each.children()]
    assert team.ok("alice", "send", "bob", "hi").err == ""
    model.kill()
    eventually(lambda: "screen model" in team.ok("alice", "send", "bob", "hi").err)
    with pytest.raises(Unreachable, match="screen model has ended"):
        pty.look(pane)
    bob.type(b"still here")
    bob.shows(b"agent> still here")


@unix_only
def test_a_request_that_waited_is_refused_and_so_is_nonsense(team, bob):
    from agentmail.terminals.pty import record

    def ask(line):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(record.socket_of(bob.address_of("bob").server.path))
            connection.sendall(line.encode() + b"\n")
            return json.loads(connection.recv(1000))

    assert "too late" in ask('{"action": "enter", "until": 1, "held": false}')["error"]
    assert "took too long" in ask('{"action": "enter", "until": 1e12, "held": true}')["occupied"]
    assert "error" in ask("[")
    assert keys(team) == ""


@unix_only
def test_the_exit_code_the_last_output_and_the_modes_come_back(team, run):
    script = f"{shlex.join(team.command)} name; yes | head -1; echo aside >&2; exit 7"
    terminal = run("--name", "bob", "sh", "-c", script, env={"AGENTMAIL_NAME": "other"}, stderr=subprocess.PIPE)
    assert terminal.child.wait(30) == 7
    terminal.shows(b"bob\r\ny\r\n")
    assert terminal.child.stderr.read() == b"aside\n"
    assert terminal.modes == terminal.first_modes
    assert list((team.home / ".local/state/agentmail/panes").iterdir()) == []


@unix_only
def test_a_name_is_held_until_a_signal_ends_the_program(team, bob):
    assert "the name bob is taken by pane run-" in team.call(None, "run", "--name", "bob", "true").err
    bob.child.terminate()
    assert bob.child.wait(30) == 128 + signal.SIGTERM
    assert bob.modes == bob.first_modes
    assert "closed its pane" in team.ok("alice", "send", "bob", "hello").err


@unix_only
@pytest.mark.parametrize("end", ["close", "kill"])
def test_the_program_ends_with_its_terminal_or_its_wrapper(team, bob, run, end):
    program = psutil.Process(int(team.journal("bob", "pid")[0]))
    bob.close() if end == "close" else bob.child.kill()
    eventually(lambda: not program.is_running() or program.status() == "zombie")
    assert run("--name", "bob", "true").child.wait(30) == 0
    assert list((team.home / ".local/state/agentmail/panes").iterdir()) == []


@unix_only
def test_a_stopped_program_gives_the_shell_back_and_gets_no_keys(team, program, no_mailman_starts, opened):
    opened.append(shell := BareTerminal(team, *SHELL))
    shell.type(shlex.join([*team.command, "run", "--name", "bob", *stand_in(team, "bob")]).encode() + b"\r")
    pid = int(eventually(lambda: team.journal("bob", "pid"))[0])
    pty, pane = backend(shell)

    def stop():
        before = shell.shown.count(b"Stopped")
        os.killpg(pid, signal.SIGTSTP)
        eventually(lambda: shell.shown.count(b"Stopped") > before)

    stop()
    with pytest.raises(Occupied, match="suspended"):
        pty.look(pane)
    shell.type(b"bg; wait %1; echo waited-$?\r")
    shell.shows(b"waited-%d" % (128 + signal.SIGTTOU))
    shell.type(b"fg\r")
    eventually(lambda: psutil.Process(pid).status() != "stopped")
    assert typist.wake(pty, pane, lambda: True, RULES).result is typist.Result.TYPED
    assert team.wakes("bob") == 1
    stop()
    shell.type(b"kill %1\r")
    eventually(lambda: not psutil.pid_exists(pid))


@unix_only
def test_programs_with_no_name_go_by_their_own(team, run):
    for name in ("cat", "cat-2"):
        run("cat").address_of(name)
    assert team.ok("alice", "recipients").out.split() == ["alice", "[you]", "cat", "cat-2"]


@unix_only
def test_the_innermost_terminal_wins(team, monkeypatch):
    from agentmail.terminals.pty import backend

    outer, inner = {"TMUX": "/s,1,0", "TMUX_PANE": "%1"}, {"TMUX": "/t,2,0", "TMUX_PANE": "%1"}
    with team.acting_as(None, outer):
        ours = {backend.VARIABLE: backend.variable_for("/a,b/1-x")}
    assert terminals.detect(outer | ours).server == ("pty", "/a,b/1-x")
    assert terminals.detect(ours).server.kind == "pty"
    assert terminals.detect(inner | ours).server == ("tmux", "/t")


@unix_only
def test_without_the_screen_library_the_program_runs_and_the_person_is_told(team, no_mailman_starts, opened):
    source = "import sys; sys.modules['pyghostty'] = None; from agentmail.cli.main import main; main()"
    opened.append(terminal := BareTerminal(team, sys.executable, "-P", "-c", source, "run", "--name", "bob", "cat"))
    terminal.shows(b"warning: nothing can be typed to this program, since pyghostty, which needs")
    pty, pane = backend(terminal)
    with pytest.raises(Unreachable, match="cannot be loaded"):
        pty.look(pane)
    eventually(lambda: terminal.modes != terminal.first_modes, "it has taken the terminal")
    terminal.type(b"\x04")
    assert terminal.child.wait(30) == 0


def test_on_pipes_the_program_only_gets_the_name(team, program, no_mailman_starts):
    source = "import os, sys; print(os.environ['AGENTMAIL_NAME'], sys.stdin.read()); sys.exit(3)"
    ran = team.call(None, "run", "--name", "bob", "--", sys.executable, "-c", source, stdin=b"piped")
    assert (ran.code, ran.out.strip(), ran.err) == (3, "bob piped", "")


def test_what_cannot_run_is_refused_before_anything_is_made(team):
    team.run(None, "run", "no-such-program").refused("no such command", code=127)
    team.run(None, "run", team.repo / "sub").refused("not an executable", code=126)
    team.run(None, "run", "--name", "@user", sys.executable).refused("reserved")
    team.run(None, "run").refused("COMMAND")
    assert not team.store.exists()


def test_the_programs_flags_stay_its_own():
    written = ["run", "--name", "bob", "cli", "-help", "--name", "--", "x"]
    assert arguments.normalise(written) == ["run", "--name", "bob", "--", "cli", "-help", "--name", "--", "x"]


@unix_only
def test_runs_that_start_together_each_get_a_name(team, run):
    for _ in range(4):
        run("--", "sleep", "60")
    eventually(lambda: all(map(team.entry, ["sleep", "sleep-2", "sleep-3", "sleep-4"])))
