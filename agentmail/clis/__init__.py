"""The agent CLIs. Each has an adapter, which is listed here and named nowhere else."""

from collections.abc import Sequence

from agentmail.clis.base import Adapter
from agentmail.terminals import programs

MODULES = {
    "claude": "agentmail.clis.claude",
    "codex": "agentmail.clis.codex",
    "gemini": "agentmail.clis.gemini",
    "opencode": "agentmail.clis.opencode",
    "pi": "agentmail.clis.pi",
}
"""The module of each CLI, by the name of its program. Its ADAPTER is an `Adapter`."""

WITHOUT_ADAPTERS = frozenset({"aider", "amp", "cline", "copilot", "crush", "cursor-agent", "goose", "kimi", "qwen"})
"""Programs that are known to be agents, and nothing more."""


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
    own = programs.plain(path)
    if own in MODULES:
        return own
    if own in ("cli", "index") or own[:1].isdigit():
        return next((each.name for each in every() if any(part in path for part in each.installed_under)), "")
    return ""
