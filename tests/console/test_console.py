"""Real Windows consoles as panes."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from agentmail import terminals
from agentmail.identity import panes
from agentmail.store import entries
from agentmail.terminals.base import Gone, Unreachable
from agentmail.wake import WAKE_LINE
from tests.support.pane_agent import PANE_PROGRAM, PaneAgent
from tests.support.running import Running
from tests.support.team import eventually

pytestmark = pytest.mark.usefixtures("program")


@pytest.fixture
def mailman(team, program):
    return Running(team)


def pane_of(team, name):
    store = team.open_store()
    address = panes.recorded(store, entries.load(store)[name])
    return terminals.connect(address.server), address


def screen_of(terminal, address):
    return re.sub(r"\x1b\[[\d;]*m", "", "\n".join(terminal.look(address).rows)).rstrip()


def test_a_name_is_bound_to_one_console_and_holds_for_all_that_its_agent_starts(team):
    alice, bob = PaneAgent(team, "alice"), PaneAgent(team, "bob")
    alice.run("receive").refused("agentmail name", code=2)
    assert alice.run("name", "alice").code == 0
    bob.run("name", "alice").refused("taken")
    assert bob.run("name", "zoë", hidden=False).code == 0
    assert [pane_agent.run("name", hidden=hidden).out for pane_agent in (alice, bob) for hidden in (True, False)] == [
        *["alice\n"] * 2,
        *["zoë\n"] * 2,
    ]
    assert alice.run("send", "zoë", "hi").code == 0
    assert bob.run("receive", "--hook").code == 2
    alice.run("name", env={"AGENTMAIL_CONSOLE": "off"}).refused(code=2)


def test_a_closed_console_is_gone_and_frees_its_name(team):
    first = PaneAgent(team, "first").ready_as("bob")
    terminal, address = pane_of(team, "bob")
    first.ask("leave")
    first.process.wait()
    with pytest.raises(Gone):
        terminal.look(address)
    PaneAgent(team, "second").ready_as("bob")
    assert len(list((team.home / "AppData" / "Local" / "agentmail" / "consoles").iterdir())) == 1


def test_an_agent_named_by_its_environment_is_woken_in_its_console(team, mailman):
    bob = PaneAgent(team, "bob")
    assert bob.run("status", "ready", env={"AGENTMAIL_NAME": "bob"}).code == 0
    team.send("alice", "bob", "hi")
    assert eventually(lambda: bob.lines) == [WAKE_LINE]


def test_a_draft_holds_the_wake_until_the_person_has_sent_it(team, mailman):
    bob = PaneAgent(team, "bob").ready_as("bob")
    bob.ask("console", "feed('half a thou')")
    team.send("alice", "bob", "hi")
    mailman.until("holding the wake of bob")
    bob.ask("console", r"feed('ght\r')")
    mailman.until("woke bob")
    eventually(lambda: len(bob.lines) == 2)
    assert bob.lines == ["half a thought", WAKE_LINE]


def test_a_question_gets_no_key(team, mailman):
    bob = PaneAgent(team, "bob").ready_as("bob")
    bob.ask("show", "\nDelete everything? [y/n] ")
    team.send("alice", "bob", "hi")
    mailman.until("holding the wake of bob")
    assert screen_of(*pane_of(team, "bob")).endswith("[y/n]")
    assert not bob.lines


def test_a_shell_gets_a_notice_and_no_key(team, mailman):
    bob = PaneAgent(team, "bob", through=["cmd.exe", "/k"]).ready_as("bob")
    terminal, address = pane_of(team, "bob")
    assert terminal.look(address).command == "python"
    bob.ask("leave")
    eventually(lambda: screen_of(terminal, address).endswith(f"{team.repo}>"))
    team.send("alice", "bob", "hi")
    mailman.until("left bob a notice: cmd is running")
    assert screen_of(terminal, address).endswith(f"{team.repo}>\n{WAKE_LINE}")


def test_a_child_that_reads_a_pipe_is_not_taken_for_the_program_at_the_keyboard(team):
    bob = PaneAgent(team, "bob").ready_as("bob")
    tool = "subprocess.Popen('cmd.exe', stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)"
    bob.ask("console", f"vars(subprocess).setdefault('kept', {tool}).pid")
    eventually(lambda: "cmd" in bob.ask("console", "[member.program for member in members()]"))
    terminal, address = pane_of(team, "bob")
    assert terminal.look(address).command == "python"


def test_no_key_goes_to_a_screen_that_changed_since_it_was_judged(team):
    bob = PaneAgent(team, "bob").ready_as("bob")
    terminal, address = pane_of(team, "bob")
    terminal.look(address)
    bob.ask("show", "\nRun it? ")
    for act in (lambda: terminal.paste(address, WAKE_LINE), lambda: terminal.press_enter(address)):
        with pytest.raises(Unreachable, match="changed"):
            act()
    assert screen_of(terminal, address).endswith("Run it?")
    assert not bob.lines


def test_a_full_screen_program_gets_its_notice_in_the_title(team):
    PaneAgent(team, "bob").ready_as("bob")
    terminal, address = pane_of(team, "bob")
    terminal.notice(address, terminal.look(address)._replace(full_screen=True), WAKE_LINE)
    assert terminal.look(address).title == WAKE_LINE
    assert screen_of(terminal, address) == "agent>"


def raw_prompt(team, mode):
    script, journal = Path(__file__).with_name("raw_prompt.py"), team.root / "keys"
    command = [*PANE_PROGRAM[:2], script, journal, mode, *team.command, "name", "bob"]
    env = team.environment(None, {"AGENTMAIL_CONSOLE": "on"})
    team.children.append(subprocess.Popen(command, cwd=team.repo, env=env, creationflags=subprocess.CREATE_NO_WINDOW))
    eventually(lambda: team.entry("bob"))
    team.send("alice", "bob", "hi")
    return journal


@pytest.mark.parametrize(("mode", "form"), [("0", "{}\r"), ("0x200", "\x1b[200~{}\x1b[201~\r")])
def test_a_program_that_takes_raw_keys_gets_a_paste_in_the_form_that_it_reads(team, mailman, mode, form):
    journal = raw_prompt(team, mode)
    mailman.until("woke bob")
    assert json.loads(eventually(lambda: journal.exists() and journal.read_text())) == form.format(WAKE_LINE)


def test_a_password_prompt_gets_no_key(team, mailman):
    journal = raw_prompt(team, "0x3")  # lines, with no echo
    mailman.until("left bob a notice: it is asking for a password")
    assert not journal.exists()
