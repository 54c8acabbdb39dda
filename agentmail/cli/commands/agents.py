"""`agentmail spawn`, `stop`, `restore` and `screen`."""

from agentmail import clis, durations
from agentmail.cli import output
from agentmail.errors import AgentmailError
from agentmail.launch import starting


def run_spawn(
    words: list[str], cli: str | None = None, worktree: bool = False, task: str | None = None, as_json: bool = False
) -> None:
    """Start an agent in a tmux window of its own.

    It returns when the agent can be reached, or waits at a dialog. On Windows it opens a console.

    Examples:
      agentmail spawn lead --cli claude
      agentmail spawn api --cli codex --worktree --task "add the endpoint"
      agentmail spawn docs --cli claude -- --model haiku
    """
    from agentmail.launch import spawning

    name, *arguments = words
    if arguments and arguments[0] in clis.MODULES:
        raise AgentmailError(f"the CLI is chosen by a flag: agentmail spawn NAME --cli {arguments[0]}")
    started, task_id = spawning.spawn(output.store(), spawning.Request(name, cli, worktree, task, tuple(arguments)))
    lines = [f"{started.name} ({started.cli} in {started.folder}) {started.standing}"]
    lines += [f"It has the task #{task_id}"] if task_id else []
    lines += [f"To see it: {started.attach}"] if started.attach else []
    output.report(as_json, started._asdict() | {"task": task_id}, *lines)


def run_stop(
    words: list[str] | None = None,
    every: bool = False,
    now: bool = False,
    timeout: str | None = None,
    as_json: bool = False,
) -> None:
    """End agents when their turns are over.

    Their conversations, worktrees, branches and open tasks stay. `agentmail restore NAME` brings one back.

    Examples:
      agentmail stop api web
      agentmail stop --all --now
    """
    from agentmail.launch import stopping

    if bool(words) == every:
        raise AgentmailError("give the names of the agents to stop, or --all")
    store, seconds = output.store(), durations.optional(timeout, "--timeout")
    agents = stopping.chosen(store, starting.starter(store), words or None)
    for each in stopping.stop(store, agents, now=now, timeout=seconds, tell=lambda line: output.tell(f"note: {line}")):
        output.report(as_json, each._asdict(), each.line)
    if not (agents or as_json):
        output.say("No agent to stop")


def run_restore(words: list[str] | None = None, dry_run: bool = False, as_json: bool = False) -> int:
    """Start again the agents that ended without being asked to.

    Each gets its name, its folder, its flags and its conversation back. One that you name comes back however it ended.

    Examples:
      agentmail restore --dry-run
      agentmail restore api
    """
    from agentmail.launch import restoring

    store = output.store()
    by = starting.starter(store)
    if dry_run:
        chosen = restoring.chosen(store, by, words or [])
        outcomes = [restoring.Restored(each, error=restoring.obstacle(each)) for each in chosen]
    else:
        outcomes = list(restoring.restore(store, by, words or []))
    for each in outcomes:
        name, cli, folder = each.launched[:3]
        fields = {"name": name, "cli": cli, "folder": folder, "resumed": restoring.has_conversation(each.launched)}
        if each.error:
            output.tell(f"error: {each.line}")
        elif each.started:
            output.report(as_json, fields | each.started._asdict(), each.line)
        else:
            planned = f"{name} ({cli} in {folder}) would get {restoring.conversation_of(each.launched)}"
            output.report(as_json, fields | {"dry_run": True}, planned)
    attach = next((each.started.attach for each in outcomes if each.started), None)
    if not as_json and (attach or not outcomes):
        output.say(f"To see the team: {attach}" if attach else "No agent to restore")
    return int(any(each.error for each in outcomes))


def run_screen(name: str, as_json: bool = False) -> None:
    """Print what an agent's pane shows.

    Examples:
      agentmail screen api
    """
    from agentmail.team import screens

    rows = screens.of(output.store(), name)
    output.report(as_json, {"name": name, "screen": "\n".join(rows)}, *rows)
