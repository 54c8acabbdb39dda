"""The user's own config file. Unlike a store's, it cannot come with a repository, so it may name programs."""

import os

from agentmail.errors import AgentmailError
from agentmail.store import toml_file
from agentmail.system import user_folders

RELAY_KEYS = (
    "relay",
    "team",
    "host",
    "relay_token",
    "relay_creds",
    "relay_ca",
    "relay_cert",
    "relay_key",
    "relay_replicas",
)
KEYS = (*RELAY_KEYS, "agent_programs", "notify_command", "max_agents")


def file() -> str:
    return user_folders.config("config.toml")


def links_file() -> str:
    return user_folders.config("links.toml")


def load() -> dict[str, tuple[object, str]]:
    """Return each value, with its key as it was written."""
    path = file()
    table = toml_file.read(os.path.realpath(path), 'relay = "nats://example.org"') if os.path.isabs(path) else {}
    found = {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        if key not in KEYS and key != "command_hooks":  # a setting of version 1.1, which means nothing now
            raise AgentmailError(f"{path}: {written[:40]!r} is not a setting; they are {', '.join(KEYS)}")
        found[key] = value, written
    return found


def agent_programs() -> list[str]:
    """Return the further programs that the user counts as agents."""
    value, written = load().get("agent_programs", ([], ""))
    listed = value.split(",") if isinstance(value, str) else value
    if not isinstance(listed, list) or not all(isinstance(each, str) for each in listed):
        raise AgentmailError(f'{file()}: {written} must list programs, on a line like: agent_programs = ["my-agent"]')
    return [each.strip() for each in listed if each.strip()]


def max_agents() -> int:
    """Return how many agents may run by `spawn` at one time."""
    value, written = load().get("max_agents", (8, ""))
    if not (str(value).strip().isascii() and str(value).strip().isdecimal()):
        raise AgentmailError(f"{file()}: {written} must be a whole number, on a line like: max_agents = 8")
    return int(str(value))


def notify_command() -> str:
    """Return the shell command that is given each notice for the person, or an empty one."""
    value, written = load().get("notify_command", ("", ""))
    if not isinstance(value, str):
        raise AgentmailError(f'{file()}: {written} must be text, on a line like: notify_command = "cat >> ~/notices"')
    return value.strip()
