from tests.real_agents.cli import SUBAGENT, Cli
from tests.real_agents.steps import Tool


class Claude(Cli):
    command = "claude --permission-mode default"  # it would otherwise have a model judge each command
    without_dialogs = "--allowedTools Bash,Write"
    failing_tool = Tool("Read", {"file_path": "nothing"})
    subagent = Tool("Agent", {"description": "help", "prompt": SUBAGENT, "subagent_type": "general-purpose"})
    prompt_hook = (".claude/settings.json", "UserPromptSubmit")
    permissions = ".claude/settings.json"

    def variables(self, url):
        quiet = dict.fromkeys(("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER"), "1")
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_AUTH_TOKEN": "dummy"} | quiet

    def files(self, url, trusted):
        projects = {str(folder): {"hasTrustDialogAccepted": True} for folder in trusted}
        return {".claude.json": {"hasCompletedOnboarding": True, "projects": projects}}

    def write(self, path, content):
        reading = [Tool("Read", {"file_path": str(path)})] if path.exists() else []
        return [*reading, Tool("Write", {"file_path": str(path), "content": content})]


CLI = Claude()
