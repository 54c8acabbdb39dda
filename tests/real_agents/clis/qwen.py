from tests.real_agents.cli import IS_OLDEST, SUBAGENT, Cli
from tests.real_agents.steps import Tool


class Qwen(Cli):
    command = "qwen"
    one_off = ""
    without_dialogs = "--yolo"
    compact = "/compress"
    wakes = (2, 0) if IS_OLDEST else (0, 2)  # the oldest has no socket
    hook_ends_turn = False
    shows_notices = False
    repeats_a_failed_wake = not IS_OLDEST
    failing_tool = Tool("run_shell_command", {"command": "agentmail show nothing"})
    subagent = Tool(
        "agent",
        {"description": "help", "prompt": SUBAGENT, "subagent_type": "general-purpose", "run_in_background": False},
    )
    prompt_hook = (".qwen/settings.json", "UserPromptSubmit")
    permissions = ".qwen/settings.json"

    def files(self, url, trusted):
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "general": {"enableAutoUpdate": False},
            "permissions": {"allow": ["agent"]},
            "privacy": {"usageStatisticsEnabled": False},
            # Each of these three would otherwise make model calls that look like turns.
            "tools": {"approvalMode": "default"},
            "ui": {"enableFollowupSuggestions": False},
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
        }
        variables = f"OPENAI_BASE_URL={url}/v1\nOPENAI_API_KEY=dummy\nOPENAI_MODEL=mock\n"
        return {".qwen/settings.json": settings, ".qwen/.env": variables}

    def shell(self, command):
        return Tool("run_shell_command", {"command": command})

    def mcp(self, tool, arguments):
        return Tool("tool_call", {"name": f"mcp__agentmail__{tool}", "arguments": arguments})

    def write(self, path, content):
        reading = [Tool("read_file", {"file_path": str(path)})] if path.exists() else []
        return [*reading, Tool("write_file", {"file_path": str(path), "content": content})]


CLI = Qwen()
