from tests.real_agents.cli import SUBAGENT, Cli
from tests.real_agents.steps import Tool


class Cline(Cli):
    command = "cline --auto-approve false"
    one_off = "--auto-approve false"
    outlasts_refusals = "--retries 99"
    without_dialogs = "--auto-approve true"
    approve = "y"
    decline = "n"
    dialog = "Approve tool call"
    wakes = (1, 1)
    shows_notices = False
    subagent = Tool("spawn_agent", {"systemPrompt": "Help.", "task": SUBAGENT})
    failing_tool = Tool("read_files", {"files": [{"path": "nothing"}]})

    def variables(self, url):
        off = ("CLINE_NO_AUTO_UPDATE", "CLINE_TELEMETRY_DISABLED", "CLINE_DISABLE_CLINE_PASS_NOTICE")
        return dict.fromkeys(off, "1") | {"CLINE_PLUGIN_IMPORT_TIMEOUT_MS": "60000"}  # 4 s is short on a busy machine

    def files(self, url, trusted):
        settings = {"provider": "openai-compatible", "apiKey": "dummy", "model": "mock", "baseUrl": f"{url}/v1"}
        entry = {"settings": settings, "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"}
        providers = {"version": 1, "lastUsedProvider": "openai-compatible", "providers": {"openai-compatible": entry}}
        return {".cline/data/settings/providers.json": providers}

    def shell(self, command):
        return Tool("run_commands", {"commands": [command]})

    def mcp(self, tool, arguments):
        return Tool(f"agentmail__{tool}", arguments)

    def write(self, path, content):
        place = {"insert_line": 1} if path.exists() else {}
        return [Tool("editor", {"path": str(path), "new_text": content} | place)]


CLI = Cline()
