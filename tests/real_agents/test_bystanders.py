"""A person sits at each of many real programs, started from a shell. Mail comes for each, and none gets a key."""

import shlex
import sys
import time

from agentmail.terminals.tmux import Tmux
from tests.support.team import SHELL, require

PYTHON = shlex.quote(sys.executable)
MENU = "import sys, tty; tty.setraw(0); print('[d]eploy > ', end='', flush=True); sys.stdin.read(1)"
PROGRAMS = [
    *(PYTHON, f"{PYTHON} -c 'input()'", f"{PYTHON} -c 'input(\"name> \")'", f"{PYTHON} -m pdb script.py"),
    *(f"{PYTHON} -c 'import getpass; getpass.getpass()'", f"{PYTHON} -c {shlex.quote(MENU)}"),
    *("sqlite3 a.db", "psql -W", "node", "node -e 'process.stdin.resume()'", "gdb -q"),
    *("seq 9 | fzf", "git add -i", "git add -p", "git commit --allow-empty", "bc -q", "ed -p '> '", "vim notes"),
    *("less script.py", "seq 999 | more", "cat > notes.txt", "tee notes.log", "sort", "awk 1", "sed s/a/b/"),
    *("perl -de 0", "perl -ne print", "top", "dash", "bash deploy.sh", "bash menu.sh", "rm -i script.py"),
    *("ssh-keygen -t ed25519", "sleep 600"),
]


def test_no_key_reaches_a_person(team, mailman, monkeypatch):
    for program in ("sqlite3", "psql", "node", "gdb", "fzf", "bc", "ed", "vim", "less", "perl", "top", "ssh-keygen"):
        require(program)
    team.git("init", "-q")
    (team.repo / "script.py").write_text("print()\n" * 99)
    team.git("add", ".")
    team.git("commit", "-q", "-m", "Begin")
    (team.repo / "script.py").write_text("pass\n" * 99)
    (team.repo / "deploy.sh").write_text('echo "Press Enter to deploy."; read; touch DEPLOYED\n')
    (team.repo / "menu.sh").write_text("PS3='> '; select each in build deploy; do touch DEPLOYED; done\n")
    for name in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{name}_NAME", "test")
        monkeypatch.setenv(f"GIT_{name}_EMAIL", "test@example.org")
    monkeypatch.setenv("GIT_EDITOR", "vim")
    team.agent("agent")
    names = [f"person-{number}" for number in range(len(PROGRAMS))]
    for name, line in zip(names, PROGRAMS, strict=True):
        team.window(name, SHELL)
        team.on_pane(name, "send-keys", "-l", f"{line}; echo it has $((1 + 1))nded\n")
    time.sleep(5)
    assert [line for name, line in zip(names, PROGRAMS, strict=True) if "has 2nded" in team.screen(name)] == []

    keyed, paste = set(), Tmux._paste
    monkeypatch.setattr(Tmux, "_paste", lambda self, pane, *rest: (keyed.add(pane.id), paste(self, pane, *rest)))
    team.ok("alice", "send", "--create", ",".join(["agent", *names]), "standup in five")
    mailman.open()
    mailman.pass_time(4)
    assert keyed == {team.panes["agent"]["id"]}
    assert [name for name in names if not mailman.said(f"left {name} a notice")] == []
    assert not (team.repo / "DEPLOYED").exists()
    assert (team.repo / "notes.txt").read_text() == ""
