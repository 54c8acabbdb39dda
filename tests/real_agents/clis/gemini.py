from tests.real_agents.cli import SUBAGENT, Cli
from tests.real_agents.steps import Tool


class Gemini(Cli):
    command = "gemini"
    without_dialogs = "--yolo"
    dialog = "1. Allow once"  # its tips are numbered too
    compact = "/compress"
    wakes = (2, 0)
    failing_tool = Tool("read_file", {"file_path": "nothing"})
    subagent = Tool("invoke_agent", {"agent_name": "generalist", "prompt": SUBAGENT})
    subagents_answer = Tool("complete_task", {"result": {"response": "ok"}})
    prompt_hook = (".gemini/settings.json", "BeforeAgent")

    def variables(self, url):
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy"}

    def files(self, url, trusted):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-flash"},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
        }
        folders = dict.fromkeys(map(str, trusted), "TRUST_FOLDER")
        return {".gemini/settings.json": settings, ".gemini/trustedFolders.json": folders}

    def write(self, path, content):
        return [Tool("write_file", {"file_path": str(path), "content": content})]


CLI = Gemini()
