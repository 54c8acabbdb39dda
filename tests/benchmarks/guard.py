"""The guard's hooks beside the idle hook of hcom, and in a large repository beside `git status`."""

import time
from functools import partial
from pathlib import Path

from agentmail.guard import reserving, shell
from agentmail.guard.moments import Guard
from agentmail.guard.verdict import Actor
from agentmail.identity import caller
from agentmail.store import entries
from tests.benchmarks.rig import Figure, against, in_turn, ms, run, scratch_team
from tests.benchmarks.sessions import Hooks, add_idle_agents, hcoms_hook, new_store

ROUNDS, AGENTS, MARKS, FILES = 60, 50, 5000, 50_000
CASES = {
    "the hook before an edit": ("PreToolUse", "Edit", {"file_path": "own.py"}),
    "the hook after an edit": ("PostToolUse", "Edit", {"file_path": "own.py"}),
    "the hook before `git add own.py && git commit`": (
        "PreToolUse",
        "Bash",
        {"command": 'git add own.py && git commit -m "Mine"'},
    ),
}
LONG_LINES = {
    "one word of 1 MB": "git stash; echo " + "a" * 1_000_000,
    "3,000 git commands": "".join(f"git add {each};" for each in range(3000)),
    "6,000 paths": "git add " + " ".join(f"d{each % 500}/f{each}.py" for each in range(shell.MOST_PIECES * 3 // 10)),
    "100,000 paths": "git add " + " ".join(map(str, range(100_000))),
    "30 MB": "git stash; " + "x = a << b\n" * 2_800_000,
}


def write(root, paths, content):
    for path in paths:
        Path(root, path).parent.mkdir(parents=True, exist_ok=True)
        Path(root, path).write_text(content.format(Path(path).stem))


def edit(store, name, root, paths, content="edited = {}\n"):
    """Write files, and let the guard see that as one edit of this agent's."""
    write(root, paths, content)
    guard = Guard(store, Actor(name, entries.load(store)[name]["session"]["token"], "", True))
    guard.after_edit(tuple(str(Path(root, each)) for each in paths))


def agent_among(team, command, name, teammates, marked):
    """Return an agent whose teammates, in the same checkout, have edited so many files and reserved a folder each."""
    store = new_store(team, name)
    repo = store.location.projects[0]
    Path(repo, "own.py").touch()
    tokens = add_idle_agents(team, store, teammates)
    for token, entry in zip(tokens, entries.load(store).values(), strict=True):
        reserving.Request(store, caller.of_session(store, entry), [f"planned/{token}/**"], repo, None, "").take()
        edit(store, entry.name, repo, [f"src/{token}/{each}.py" for each in range(marked // teammates)])
    return Hooks(team, command, repo, apart=teammates == 1).begin()


def beside_hcom(command):
    with scratch_team() as team:
        agents = {"small": agent_among(team, command, "small", 1, 1)}
        agents["large"] = agent_among(team, command, "large", AGENTS - 1, MARKS + AGENTS * 2)
        cases = {(name, size): partial(agents[size].as_command, *CASES[name]) for name in CASES for size in agents}
        took = in_turn(cases | {"hcom": hcoms_hook(team)}, ROUNDS)
        assert not list(team.root.glob("*/.agentmail/mailman.log"))
    for name in CASES:
        yield against(f"{name}, against hcom's idle hook", took[name, "small"], took["hcom"], 1.5)
        yield against(f"the same with {AGENTS} agents and {MARKS:,} marks", took[name, "large"], took["hcom"], 1.5)


def in_a_large_repository(command):
    """The agent and a teammate have each edited half of the files that count. A third works in another worktree."""
    with scratch_team() as team:
        store = new_store(team, "shop")
        repo, paths = store.location.projects[0], [f"d{each % 500}/f{each}.py" for each in range(FILES)]
        write(repo, paths, "def {}(a):\n    return a\n")
        team.git("add", ".", cwd=repo)
        team.git("-c", "gc.auto=0", "commit", "-qm", "Begin", cwd=repo)
        team.git("worktree", "add", "-q", side := team.root / "side", cwd=repo)
        time.sleep(1)  # or git takes every file for one that may have changed
        for each in (repo, side):
            team.git("status", cwd=each)
        add_idle_agents(team, store, 2)
        hooks, content = Hooks(team, command, repo).begin(), "def {}(a):\n    return a + 1\n"
        name = next(key for key, entry in entries.load(store).items() if not key.startswith("idle"))
        edit(store, name, repo, paths[: MARKS // 2], content)
        edit(store, "idle-0", repo, paths[MARKS // 2 : MARKS], content)
        edit(store, "idle-1", side, paths[-10:], content)

        def after_an_edit(path):
            write(repo, [path], f"def {{}}(a):\n    return {time.time()}\n")
            return hooks.as_command("PostToolUse", "Edit", {"file_path": path})

        def refusal(line):
            return hooks.as_command("PreToolUse", "Bash", {"command": line}, expect=b"deny")

        def after_a_commit():
            write(repo, [paths[MARKS]], f"def {{}}(a):\n    return {time.time()}\n")
            team.git("-c", "gc.auto=0", "commit", "-qm", "More", paths[MARKS], cwd=repo)
            return hooks.as_command("PostToolUse", "Bash", {"command": "git commit"})

        unmarked = iter(paths[MARKS + 1 :])
        timed = {
            "at a prompt": partial(hooks.as_command, "UserPromptSubmit"),
            "before an edit": partial(hooks.as_command, "PreToolUse", "Edit", {"file_path": paths[0]}),
            "after an edit": partial(after_an_edit, paths[0]),
            "after a file's first edit": lambda: after_an_edit(next(unmarked)),
            "before `git add -A`": lambda: refusal(f"git add -A # {time.time()}"),
            "after a command": partial(hooks.as_command, "PostToolUse", "Bash", {"command": "make"}),
            "after a commit": after_a_commit,
            "at a stop": partial(hooks.as_command, "Stop"),
        }
        others = {
            "top": lambda: run(team, command, None, "top", "--once", cwd=repo, expect=b"more")[0],
            "status": lambda: run(team, ["git"], None, "status", cwd=repo)[0],
        }
        took = in_turn(timed | others, 5)
        long_lines = in_turn(
            {what: lambda line=line: refusal(f"{line} #{time.time()}") for what, line in LONG_LINES.items()}, 1
        )

        def after_git(*arguments, line, expect=b""):
            team.git("-c", "gc.auto=0", *arguments, cwd=repo)
            return hooks.as_command("PostToolUse", "Bash", {"command": line}, expect=expect)

        refusal("git stash")
        in_bulk = {
            "they vanish": after_git("stash", line="true", expect=b"have vanished"),
            "they come back": after_git("stash", "pop", line="git stash pop"),
            "a second try copies them": hooks.as_command(
                "PreToolUse", "Bash", {"command": "git stash"}, expect=b"A copy"
            ),
            "they are committed": after_git("commit", "-qam", "All", line="git commit"),
        }
        assert not Path(store.path("mailman.log")).exists()
    slowest, longest = max(timed, key=took.get), max(long_lines, key=long_lines.get)
    yield against(
        f"`top` with {FILES:,} files and {MARKS:,} edited, against `git status`", took["top"], took["status"], 5
    )
    yield against(f"the slowest hook there, which is that {slowest}", took[slowest], took["status"], 5)
    bulk = max(in_bulk, key=in_bulk.get)
    yield against(f"the slowest for {MARKS // 2:,} edits at once, when {bulk}", in_bulk[bulk], took["status"], 5)
    what = f"the slowest of {len(long_lines)} very long commands there, which is {longest}"
    yield Figure(what, "1 s", ms(long_lines[longest]), long_lines[longest] <= 1)


def measure(command):
    yield from beside_hcom(command)
    yield from in_a_large_repository(command)
