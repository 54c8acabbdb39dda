"""Every command's words and flags. Both parsers are made from this table.

Each is listed under the parameter of the command's function that receives it. Defaults are the function's.
"""

from collections.abc import Callable
from typing import NamedTuple


class Flag(NamedTuple):
    written: str
    """Its spellings, with spaces between."""
    help: str
    """A flag with none is hidden."""
    value: str = ""
    """What the help calls its value. A flag with none is a switch."""
    kind: type = str
    completes: str = ""
    """What the shell offers for its value: `name`, `agent`, `ended`, `status` or `cli`."""

    @property
    def spellings(self) -> list[str]:
        return self.written.split()


class Words(NamedTuple):
    """The arguments that are not flags."""

    value: str
    help: str
    parameter: str = "words"
    many: bool = True
    required: bool = False
    is_text: bool = False
    """Whether they may be free text, in which a leading dash starts no flag."""
    completes: str = ""
    is_command: bool = False
    """Whether the first of them ends our own flags."""


class Command(NamedTuple):
    flags: dict[str, Flag]
    words: Words | None = None


_JSON = {"as_json": Flag("--json", "Print JSON, one object a line.")}
_RECIPIENT = {"recipient": Flag("--recipient -r", "The recipient, literally.", "NAME", completes="name")}
_CONTENT = {
    "message": Flag("--message -m", "The message.", "TEXT"),
    "file": Flag("--file", "Send this file's text (- for stdin). Agents use stdin.", "FILE"),
    "data": Flag("--data", "Send a JSON value (- for stdin).", "JSON"),
}
_CREATE = {"create": Flag("--create", "Write to someone who has not started yet.")}
_TIMING = {
    "urgent": Flag("--urgent", "Read first, and woken with no debounce."),
    "expires": Flag("--expires", "Do not deliver it later than this.", "D"),
}
_KEY = {"key": Flag("--key", "A retry with this key sends nothing new.", "K")}
_TIMEOUT = {"timeout": Flag("--timeout", "Exit 3 after this long: 90, 90s, 5m, 2h.", "D")}
_ID = Words("ID", "The message's id.", "message_id", many=False, required=True)

COMMANDS = {
    "send": Command(
        {
            **_RECIPIENT,
            **_CONTENT,
            **_CREATE,
            **_TIMING,
            "task": Flag("--task", "Keep it open until its reader runs `agentmail done ID`."),
            "after": Flag("--after", "With --task: deliver it when these tasks are done, with their answers.", "ID,ID"),
            "quiet": Flag("--quiet", "Start no turn; it comes with the next one."),
            "replaces": Flag("--replaces", "Recall this if unread. A task is closed, and this takes its place.", "ID"),
            **_KEY,
            "batch": Flag("--batch", "Send the JSON lines on stdin."),
            **_JSON,
        },
        Words("TO [TEXT]", "The recipient, then the message.", is_text=True, completes="name"),
    ),
    "receive": Command(
        {
            "everything": Flag("--all", "Read all unread messages."),
            "peek": Flag("--peek", "Leave the mail unread."),
            "hook": Flag("--hook", "For a hook: mail goes to stderr, with exit code 2."),
            "wait": Flag("--wait", "Block until there is mail."),
            "follow": Flag("--follow", "Print mail as it comes, until stopped."),
            "ack": Flag("--ack", "With --follow: read once its id is on stdin."),
            **_TIMEOUT,
            **_JSON,
        }
    ),
    "status": Command(
        {"doing": Flag("--doing", "What you are working on, for the others to see.", "TEXT"), **_JSON},
        Words("ready|work|offline", "Your status.", completes="status"),
    ),
    "reply": Command(
        _CONTENT | _TIMING | _KEY | _JSON,
        Words("ID [TEXT]", "The message to answer, then the answer.", required=True, is_text=True),
    ),
    "ask": Command(
        _RECIPIENT | _CONTENT | _CREATE | _TIMING | _TIMEOUT | _JSON,
        Words("TO [TEXT]", "Whom to ask, then what.", is_text=True, completes="name"),
    ),
    "done": Command(
        _CONTENT | {"failed": Flag("--failed", "It could not be done. Tasks that come after it stay held.")} | _JSON,
        Words("ID [TEXT]", "The task, then what came of it.", required=True, is_text=True),
    ),
    "assign": Command(
        {"holder": Flag("--from", "Move all the tasks of this agent.", "OLD", completes="name"), **_CREATE, **_JSON},
        Words("[ID] NAME", "The task, then its new holder.", completes="name"),
    ),
    "pending": Command(
        {
            "everything": Flag("--all", "Also list the closed tasks that `cleanup` has left."),
            "wait": Flag("--wait", "Block until no task is open."),
            **_TIMEOUT,
            **_JSON,
        }
    ),
    "pin": Command(_JSON, Words("TEXT", "The decision.", required=True, is_text=True)),
    "pins": Command(_JSON),
    "unpin": Command(_JSON, Words("ID", "The pin's id.", "pin_id", many=False, required=True)),
    "recall": Command(_JSON, _ID),
    "show": Command(
        {"wait": Flag("--wait", "Block until it is read; exit 1 if it never will be."), **_TIMEOUT, **_JSON}, _ID
    ),
    "log": Command(
        {
            "lines": Flag("-n --lines", "Only the last N.", "N", int),
            "follow": Flag("-f --follow", "Go on as mail is sent."),
            "agent": Flag("--agent", "Only mail from or to it.", "NAME"),
            "thread": Flag("--thread", "Only this message's thread.", "ID"),
            "since": Flag("--since", "Only mail of the last 90s, 5m or 2h.", "D"),
            "grep": Flag("--grep", "Only mail with this, in any case.", "TEXT"),
            **_JSON,
        }
    ),
    "top": Command(
        {
            "once": Flag("--once", "Print the board once, as through a pipe."),
            "every": Flag("--all", "Print the board of every team on this machine."),
            **_JSON,
        }
    ),
    "inbox": Command({"peek": Flag("--peek", "Leave the mail unread."), **_JSON}),
    "pause": Command(_JSON, Words("[REASON]", "Why, for the log.", is_text=True)),
    "resume": Command(_JSON),
    "recipients": Command({"long": Flag("--long", "Also say what each is doing, and where."), **_JSON}),
    "name": Command(_JSON, Words("[NAME]", "The name to take.", "new_name", many=False)),
    "onboard": Command(_JSON),
    "reserve": Command(
        {
            "lasts": Flag("--for", "How long it lasts after your last edit: 1h, unless you say.", "D"),
            "reason": Flag("--reason", "What the others are told.", "TEXT"),
            "wait": Flag("--wait", "Block until the files are free."),
            **_TIMEOUT,
            **_JSON,
        },
        Words("PATTERN...", "Paths or globs, from the current folder."),
    ),
    "release": Command(
        {"agent": Flag("--agent", "For the person: release this agent's.", "NAME", completes="name"), **_JSON},
        Words("[PATTERN...]", "Only these."),
    ),
    "reservations": Command(_JSON),
    "recover": Command(_JSON, Words("FOLDER", "The folder of copies.", "folder", many=False, required=True)),
    "cleanup": Command(
        {
            "stale_hours": Flag("--stale-hours", "Remove agents not heard of for this long.", "H", float),
            "delivered_hours": Flag("--delivered-hours", "Remove mail read this long ago.", "H", float),
            "dry_run": Flag("--dry-run", "Count, and remove nothing."),
            **_JSON,
        }
    ),
    "abort": Command(
        {"clear": Flag("--clear", "Let the team go on."), **_JSON},
        Words("REASON", "Why the team must stop.", is_text=True),
    ),
    "setup": Command(
        {
            "project": Flag("--project", "Use the repository's settings, not your own."),
            "dry_run": Flag("--dry-run", "Say what would change, and change nothing."),
            "remove": Flag("--remove", "Take it all out again. Mail is kept."),
            "show": Flag("--print", "Print the MCP entry and the skill, for any other CLI."),
            **_JSON,
        },
        Words("[{clis}]", "Only these.", "names", completes="cli"),
    ),
    "run": Command(
        {"name": Flag("--name", "The agent's name.", "NAME")},
        Words("-- COMMAND...", "The program, and its arguments.", required=True, is_command=True),
    ),
    "spawn": Command(
        {
            "cli": Flag("--cli", "The agent CLI, if not your own or the only one set up.", "CLI", completes="cli"),
            "worktree": Flag("--worktree", "Work in .worktrees/NAME, on the branch NAME."),
            "task": Flag("--task", "Give it this task.", "TEXT"),
            **_JSON,
        },
        Words("NAME [-- ARGUMENTS]", "Its name, then arguments for its CLI.", required=True),
    ),
    "stop": Command(
        {
            "every": Flag("--all", "Stop all the agents of this team."),
            "now": Flag("--now", "Do not wait for a turn to end."),
            **_TIMEOUT,
            **_JSON,
        },
        Words("NAME...", "The agents.", completes="agent"),
    ),
    "restore": Command(
        {"dry_run": Flag("--dry-run", "List them, and start none."), **_JSON},
        Words("[NAME...]", "Only these, however they ended.", completes="ended"),
    ),
    "screen": Command(_JSON, Words("NAME", "The agent.", "name", many=False, required=True, completes="agent")),
    "link": Command(
        {"name": Flag("--as", "What to call it, if not by its folder.", "NAME"), **_JSON},
        Words("PATH", "The other repository.", "path", many=False, required=True),
    ),
    "links": Command(_JSON),
    "unlink": Command(_JSON, Words("NAME", "The link's name, or its path.", "which", many=False, required=True)),
    "doctor": Command(_JSON),
    "hook": Command({}, Words("{clis}", "The CLI that runs it.")),
    "mcp": Command({"if_store": Flag("--if-store", "List no tools where there is no store.")}),
    "mailman": Command(
        {
            "daemon": Flag("--daemon", "Run in the background, logging to mailman.log."),
            "stop": Flag("--stop", "Stop this store's mailman, once its outbox is sent."),
            "every": Flag("--all", "With --stop: stop every store's on this machine."),
            "status": Flag("--status", "Say whether one runs; exit 1 if none does."),
            "verbose": Flag("--verbose", "Log every check."),
            "detached": Flag("--detached", ""),
            **_JSON,
        }
    ),
    "demo": Command({"stand_in": Flag("--stand-in", "", "NAME"), **_JSON}),
}

_TOPICS = {
    "agents": ("spawn", "stop", "restore", "screen"),
    "answers": ("ask", "reply"),
    "halts": ("pause", "resume", "abort"),
    "history": ("log", "cleanup"),
    "links": ("link", "links", "unlink"),
    "messages": ("show", "recall"),
    "pins": ("pin", "pins", "unpin"),
    "receive": ("receive", "inbox"),
    "recipients": ("recipients", "onboard"),
    "reservations": ("reserve", "release", "reservations"),
    "setup": ("setup", "doctor"),
    "status": ("status", "name"),
    "tasks": ("done", "assign", "pending"),
}
"""The files of `commands/` that hold several. Any other command has a file of its own name."""


def function(command: str) -> Callable[..., int | None]:
    """Load the file of a command, and no other."""
    file = next((topic for topic, commands in _TOPICS.items() if command in commands), command)
    name = f"run_{command}"
    run: Callable[..., int | None] = getattr(__import__(f"agentmail.cli.commands.{file}", fromlist=[name]), name)
    return run
