from tests.real_agents.cli import SUBAGENT, Cli
from tests.real_agents.steps import Tool


class Copilot(Cli):
    command = "copilot"
    without_dialogs = "--allow-all"
    wakes = (2, 0)
    shows_notices = False
    escapes = 2
    hook_ends_turn = False
    failing_tool = Tool("view", {"path": "nothing"})
    subagent = Tool(
        "task", {"name": "help", "description": "help", "prompt": SUBAGENT, "agent_type": "general-purpose"}
    )

    def variables(self, url):
        return {
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "mock",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
        }

    def files(self, url, trusted):
        return {
            ".copilot/config.json": {"trustedFolders": list(map(str, trusted))},
            ".copilot/settings.json": {"banner": "never"},
        }

    def shell(self, command):
        return Tool("bash", {"command": command, "description": "Run it"})

    def mcp(self, tool, arguments):
        return Tool(f"agentmail-{tool}", arguments)

    def write(self, path, content):
        if path.exists():
            return [Tool("edit", {"path": str(path), "old_str": path.read_text(), "new_str": content})]
        return [Tool("create", {"path": str(path), "file_text": content})]


CLI = Copilot()
