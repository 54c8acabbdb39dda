"""The agent CLIs. Each has an adapter, which is listed here and named nowhere else."""

from collections.abc import Sequence

from agentmail.clis.base import Adapter
from agentmail.terminals import programs

MODULES = {
    "claude": "agentmail.clis.claude",
    "codex": "agentmail.clis.codex",
    "gemini": "agentmail.clis.gemini",
    "opencode": "agentmail.clis.opencode",
    "qwen": "agentmail.clis.qwen",
    "copilot": "agentmail.clis.copilot",
    "pi": "agentmail.clis.pi",
    "kimi": "agentmail.clis.kimi",
    "cline": "agentmail.clis.cline",
}
"""The module of each CLI, by the name of its program. Its ADAPTER is an `Adapter`."""

WITHOUT_ADAPTERS = frozenset({"aider", "amp", "crush", "cursor-agent", "goose"})
"""Programs that are known to be agents, and nothing more."""

OTHER_MARKS = (
    "AI_AGENT",
    "AMP_CURRENT_THREAD_ID",
    "ANTIGRAVITY_AGENT",
    "AUGMENT_AGENT",
    "CLINE_ACTIVE",
    "COPILOT_AGENT",
    "CRUSH",
    "CURSOR_AGENT",
    "GOOSE_TERMINAL",
    "JUNIE_DATA",
    "ROO_ACTIVE",
    "TRAE_AI_SHELL_ID",
    "WINDSURF_CASCADE_TERMINAL",
)
"""Variables that editors, and agents with no adapter, set in their agents' terminals and not in the person's."""

_TITLES = {"kimi-code": "kimi"}
"""What a CLI renames its process to."""
_ENTRY_POINTS = ("cli", "index", "cli-entry", "npm-loader", "main.mjs")


def named(name: str) -> Adapter:
    adapter: Adapter = __import__(MODULES[name], fromlist=["ADAPTER"]).ADAPTER
    return adapter


def every() -> list[Adapter]:
    return [named(name) for name in MODULES]


def name_of(arguments: Sequence[str]) -> str:
    """Return the name of the CLI that a process with these arguments is, or an empty one."""
    if not arguments:
        return ""
    path = programs.carried(arguments)[0].replace("\\", "/")
    own = programs.plain(path).removeprefix(".")  # as a launcher may keep its native program
    if own in MODULES:
        return own
    if own in _TITLES:
        return _TITLES[own]
    if own in _ENTRY_POINTS or own[:1].isdigit():
        return next((each.name for each in every() if any(part in path for part in each.signs.installed_under)), "")
    return ""
