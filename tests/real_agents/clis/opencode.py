from tests.real_agents.cli import SUBAGENT, Cli
from tests.real_agents.steps import Tool


class OpenCode(Cli):
    command = "opencode"
    one_off = "run"
    without_dialogs = "--auto"
    dialog = "Permission required"
    escapes = 2
    clear = "/new"
    failing_tool = Tool("read", {"filePath": "nothing"})
    subagent = Tool("task", {"description": "Help", "prompt": SUBAGENT, "subagent_type": "general"})

    def variables(self, url):
        # With a plugin it first installs a package, and with no network would try that for over a minute.
        return {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}

    def files(self, url, trusted):
        options = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"mock": {}, "other": {}}}
        settings = {"model": "mock/mock", "provider": {"mock": provider}, "permission": {"bash": "ask"}}
        return {".config/opencode/opencode.json": settings | {"autoupdate": False}}

    def shell(self, command):
        return Tool("bash", {"command": command, "description": "Run it"})

    def mcp(self, tool, arguments):
        return Tool(f"agentmail_{tool}", arguments)

    def write(self, path, content):
        return [Tool("write", {"filePath": str(path), "content": content})]


CLI = OpenCode()
