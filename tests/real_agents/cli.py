"""What the suites need to know of a real CLI. The defaults are what most do."""

import json
import os

from tests.real_agents.steps import Tool

SUBAGENT = "You are the subagent."
IS_OLDEST = os.environ.get("PYTEST_AGENT_VERSIONS") == "oldest"


class Cli:
    command: str
    without_dialogs = ""
    """Flags with which every tool runs unasked."""
    one_off = "-p"
    """What stands before a prompt that it is to answer and then exit."""
    outlasts_refusals = ""
    """Flags with which it goes on after many commands have been refused."""
    has_our_shell_rule = True
    """Whether `setup` lets its shell run the mail commands unasked."""
    approve = "Enter"
    decline = "Escape"
    dialog = "1. "
    """Words of the dialog that asks whether a command may run."""
    escapes = 1
    """How many presses of Esc end a turn."""
    clear = "/clear"
    cleared = ""
    """Words that it shows once that is done, if it cannot take a prompt sooner."""
    compact = "/compact"

    wakes = (0, 2)
    """Of a wake before its first prompt and one after, how many are typed and how many need no keys."""
    hook_ends_turn = True
    """Whether a pause ends its turn after the next tool call. Otherwise that call is refused."""
    hears_between_tools = True
    shows_notices = True
    """Whether the person sees what a reply has for them."""
    trusts_the_project = ""
    """Flags with which it loads a repository's own settings unasked."""
    repeats_a_failed_wake = False
    """Whether it sends a wake that met an API error again by itself."""
    risky = ""
    """What has to stand before a command for it to ask."""

    failing_tool: Tool
    subagent: Tool | None = None
    """A call that starts a subagent with the prompt `SUBAGENT`."""
    subagents_answer = "Done."
    prompt_hook: tuple[str, str] | None = None
    """The file under HOME, and the event, of a hook that can reject a prompt by exiting with 2."""

    permissions: str | None = None
    """The file under HOME that takes a rule such as `Read(./.env)`."""

    def variables(self, url):
        """Return what it needs in the environment, which all the CLIs share. `url` is the model's, for this CLI."""
        return {}

    def files(self, url, trusted):
        """Return its settings by their path under HOME, as text or JSON. It is to ask nothing about these folders."""
        return {}

    def shell(self, command):
        """Return the `Tool` that runs a command. Only a CLI that speaks chat completions is asked."""
        raise NotImplementedError

    def mcp(self, tool, arguments):
        """Return the `Tool` that calls our MCP server. Only a CLI that speaks chat completions is asked."""
        return Tool(f"mcp__agentmail__{tool}", arguments)

    def write(self, path, content):
        """Return the steps that put this into a file, which may exist."""
        raise NotImplementedError

    def add_prompt_hook(self, home, command):
        if self.prompt_hook:
            file, event = self.prompt_hook
            _put_setting(home / file, "hooks", event, [{"hooks": [{"type": "command", "command": command}]}])

    def deny_reading(self, home, name):
        if self.permissions:
            _put_setting(home / self.permissions, "permissions", "deny", [f"Read(./{name})"])


def _put_setting(path, table, key, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    settings = json.loads(path.read_text()) if path.exists() else {}
    settings.setdefault(table, {})[key] = value
    path.write_text(json.dumps(settings))
