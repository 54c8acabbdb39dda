"""What the adapters of OpenCode, Pi and Cline read from their events, processes and screens."""

import pytest

from agentmail import clis
from agentmail.clis.events import Event, Moment, Reply
from agentmail.system.tty import Job
from agentmail.wake import screen
from tests.support.clis import Cli, recorded
from tests.support.team import eventually, unix_only
from tests.wake.test_screen import captured

PATCH = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n*** End Patch"


def before(cli, tool, given):
    return clis.named(cli).parse(recorded(cli, "before_shell", tool_name=tool, tool_input=given, cwd="/p"))


def names_of(event):
    return [each.replace("\\", "/") for each in event.tool.files]


@pytest.mark.parametrize("cli", ["opencode", "pi", "cline"])
def test_the_guard_is_given_a_recorded_edit_and_git_command(cli):
    adapter = clis.named(cli)
    assert names_of(adapter.parse(recorded(cli, "before_edit"))) == [f"/home/me/project/{cli}.py"]
    assert adapter.parse(recorded(cli, "before_shell")).tool.command == "git status"


@pytest.mark.parametrize(("cli", "field"), [("opencode", "patchText"), ("cline", "input")])
def test_a_patch_edits_each_file_that_it_names(cli, field):
    assert names_of(before(cli, "apply_patch", {field: PATCH})) == ["/p/a.py", "/p/b.py"]


def test_a_command_is_judged_in_the_folder_that_it_runs_in():
    assert before("opencode", "bash", {"command": "git stash", "workdir": "/q"}).tool.folder == "/q"
    assert (
        before("cline", "run_commands", {"commands": ["cd a", "git stash"]}).tool.command == "(cd a\n)\n(git stash\n)"
    )


@pytest.mark.parametrize(
    ("commands", "is_allowed"),
    [
        (["agentmail send bob 'a; b $c'", 'agentmail reply 1a --urgent "it\'s done"'], True),
        (["agentmail send bob 'see git'"], True),
        (["agentmail receive", "ls"], False),
        ([], False),
        ([{"command": "agentmail", "args": ["receive"]}], False),
        *(
            ([f"agentmail send bob {rest}"], False)
            for rest in ("a; ls", "a\nls", '"$(ls)"', "`ls`", "a > b", "a && ls")
        ),
        *(([f"agentmail send bob {rest}"], False) for rest in ("'a\\' b'; ls; '", "'a’; ls; ‘'", "a #'\nls\n'")),
        *(([line], False) for line in ("agentmail setup", "agentmail sender", "A=1 agentmail receive")),
    ],
)
def test_cline_needs_no_dialog_for_plain_mail_commands_alone(commands, is_allowed):
    event = before("cline", "run_commands", {"commands": commands})
    answer = clis.named("cline").render(event, Reply()) if event else {}
    assert answer == ({"needs_no_dialog": True} if is_allowed else {})


def test_cline_needs_no_dialog_for_our_tools():
    assert before("cline", "agentmail__send", {}).needs_no_dialog
    assert before("cline", "other__send", {}) is None


def test_opencode_is_woken_only_where_it_has_a_terminal():
    adapter = clis.named("opencode")
    assert adapter.waker.works(["opencode", "--continue"], False)
    assert not adapter.waker.works(["opencode", "serve"], True)


@unix_only
def test_the_hub_finds_a_terminal_by_its_pid_or_else_by_its_folder(team):
    hub = clis.named("cline").daemon
    first, second = (Cli(team, "cline").process.pid for _ in range(2))
    others = [Cli(team, "cline", None, "--cline-hub-daemon"), Cli(team, "cline", env={"CLINE_DIR": str(team.root)})]
    for each in (*others, Cli(team, "cline", None, "kanban")):
        each.run("--version")
    eventually(lambda: {each.process.pid for each in hub.clients()} == {first, second})
    event = Event(Moment.START, "one", folder=str(team.repo))

    def found(event):
        return [each.process.pid for each in hub.clients_of(event, 0, lambda client: client.process.pid == first)]

    assert found(event._replace(client=first)) == [first]
    assert found(event) == [second]
    assert found(event._replace(folder=str(team.root))) == []


@pytest.mark.parametrize("cli", ["opencode", "pi"])
def test_a_screen_that_is_retrying_shows_a_failure(cli):
    states = [
        screen.activity(captured(f"{cli}/{name}")[0]._replace(job=Job(((cli,),), age=10)))
        for name in ("retrying", "busy")
    ]
    assert [each.state for each in states] == ["failed", "busy"]
