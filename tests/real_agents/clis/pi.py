from tests.real_agents.cli import Cli
from tests.real_agents.steps import Tool

# Pi asks for no permission, so its dialog is the kind that its users add.
GATE = """export default (pi) => pi.on("tool_call", async ({ input }, context) => {
  if (!input.command?.startsWith("touch")) return;
  if (!(await context.ui.confirm("Run this command?", input.command))) return { block: true, reason: "refused" };
});
"""


class Pi(Cli):
    command = "pi"
    one_off = "--mode json"
    has_our_shell_rule = False
    dialog = "Run this command?"
    trusts_the_project = "--approve"
    clear = "/new"
    failing_tool = Tool("read", {"path": "nothing"})

    def variables(self, url):
        return {"PI_OFFLINE": "1"}

    def files(self, url, trusted):
        provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "dummy", "models": [{"id": "mock"}]}
        return {
            ".pi/agent/models.json": {"providers": {"mock": provider}},
            ".pi/agent/settings.json": {"defaultProvider": "mock", "defaultModel": "mock"},
            ".pi/agent/extensions/gate.js": GATE,
        }

    def shell(self, command):
        return Tool("bash", {"command": command})

    def write(self, path, content):
        return [Tool("write", {"path": str(path), "content": content})]


CLI = Pi()
