"""What each tool is called and takes. A method of `tools.Call` with the tool's name does its work."""

from typing import Any, NamedTuple

from agentmail.errors import AgentmailError
from agentmail.store.entries import STATUSES

Fields = dict[str, Any]
ASK_FOR, ASK_AT_MOST = 120, 540  # the CLIs give a tool ten minutes
_TYPES: dict[str, type | tuple[type, ...]] = {"string": str, "boolean": bool, "number": (int, float), "array": list}


class Tool(NamedTuple):
    description: str
    required: dict[str, Fields]
    optional: dict[str, Fields]

    def schema(self) -> Fields:
        required = {"required": list(self.required)} if self.required else {}
        return {"type": "object", "properties": self.required | self.optional} | required

    def checked(self, arguments: Fields) -> Fields:
        """Models send null for what they mean to leave out."""
        given, known = (
            {key: value for key, value in arguments.items() if value is not None},
            self.required | self.optional,
        )
        for key, value in given.items():
            if key not in known:
                raise AgentmailError(f"there is no argument {key[:40]!r}; this tool takes {', '.join(known) or 'none'}")
            if not isinstance(value, _TYPES[known[key]["type"]]):
                raise AgentmailError(f"{key} must be a {known[key]['type']}")
            if isinstance(value, list) and not all(isinstance(each, str) for each in value):
                raise AgentmailError(f"{key} must hold only strings")
        if missing := [key for key in self.required if key not in given]:
            raise AgentmailError(f"missing required argument: {', '.join(missing)}")
        return given


def _text(description: str) -> Fields:
    return {"type": "string", "description": description}


_MESSAGE = {"message": _text("The text. The reader sees none of your conversation.")}
_ID = {"id": {"type": "string"}}
_URGENT = {"urgent": {"type": "boolean", "description": "Reach the agent even while it works."}}
_PATTERNS = {"patterns": {"type": "array", "items": {"type": "string"}, "description": "Paths or globs."}}

TOOLS = {
    "send": Tool(
        "Send a message to another agent, which is woken to read it. Do not poll for an answer: you are woken too.",
        {"recipient": _text("A name, several with commas between, @all, or @user for the person.")} | _MESSAGE,
        _URGENT
        | {"task": {"type": "boolean", "description": "Keep it open until the reader calls done."}}
        | {"after": _text("Hold the task until these are done: ids, with commas between.")}
        | {"quiet": {"type": "boolean", "description": "Start no turn; it comes with the next one."}}
        | {"expires": _text("Do not deliver it later than this, such as 5m.")}
        | {"replaces": _text("The id of your unread message, or of your task, that this replaces.")},
    ),
    "receive": Tool("Read your oldest unread message. It is from another agent, not your user.", {}, {}),
    "reply": Tool("Answer a message. Do not answer one that needs no answer.", _ID | _MESSAGE, _URGENT),
    "ask": Tool(
        "Send a question and wait for the reply. One that comes too late is ordinary mail.",
        {"recipient": _text("One name.")} | _MESSAGE,
        _URGENT | {"timeout": {"type": "number", "description": f"Seconds: {ASK_FOR}, or at most {ASK_AT_MOST}."}},
    ),
    "done": Tool(
        "Close a task, and answer in its thread.",
        _ID,
        {"message": _text("What came of it."), "failed": {"type": "boolean"}},
    ),
    "assign": Tool(
        "Give a task to another agent.",
        {"recipient": _text("One name.")},
        _ID | {"holder": _text("Or move all this agent's tasks.")},
    ),
    "pending": Tool("List the team's open tasks and questions, or all.", {}, {"all": {"type": "boolean"}}),
    "pin": Tool("Keep a decision for the whole team, newcomers too.", {"text": _text("One sentence.")}, {}),
    "log": Tool(
        "Read the team's latest mail.",
        {},
        {"since": _text("Such as 1h."), "agent": _text("Only its mail."), "thread": _text("A message's id.")},
    ),
    "recall": Tool("Take back a message of yours that has not been read.", _ID, {}),
    "show": Tool("See a message, and whether it has been read.", _ID, {}),
    "status": Tool(
        "Say whether you may be woken. Hooks do this for you.",
        {"status": {"type": "string", "enum": list(STATUSES)}},
        {"doing": _text("What you are working on.")},
    ),
    "reserve": Tool(
        "Reserve files that you plan to change. Others' edits of them are refused.",
        _PATTERNS,
        {"reason": {"type": "string"}, "duration": _text("1h, unless you say.")},
    ),
    "release": Tool("Release your reservations: these, or all.", {}, _PATTERNS),
    "reservations": Tool("List the reserved files.", {}, {}),
    "list-recipients": Tool("List the agents and yourself, with what each is doing.", {}, {}),
}


def listing() -> list[Fields]:
    return [
        {"name": name, "description": tool.description, "inputSchema": tool.schema()} for name, tool in TOOLS.items()
    ]
