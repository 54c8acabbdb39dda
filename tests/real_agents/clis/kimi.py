import hashlib

from tests.real_agents.cli import SUBAGENT, Cli
from tests.real_agents.steps import Tool

CONFIG = """\
default_model = "mock"
telemetry = false

[providers.mock]
type = "openai"
base_url = "{url}/v1"
api_key = "dummy"

[models.mock]
provider = "mock"
model = "mock"
max_context_size = 200000
"""


class Kimi(Cli):
    command = "kimi --yolo"  # no rule can allow the mail commands, and this still asks before a risky one
    has_our_shell_rule = False
    risky = "rm -rf nothing; "
    cleared = "Started a new session"
    wakes = (2, 0)
    hook_ends_turn = False
    hears_between_tools = False
    prompt_hook = None  # once a hook has rejected a prompt, it only queues all later ones
    failing_tool = Tool("Read", {"path": "nothing"})
    subagent = Tool("Agent", {"description": "help", "prompt": SUBAGENT})

    def variables(self, url):
        return {"KIMI_CODE_NO_AUTO_UPDATE": "1"}

    def files(self, url, trusted):
        files = {".kimi-code/config.toml": CONFIG.format(url=url)}
        for folder in trusted:
            digest = hashlib.sha256(bytes(folder)).hexdigest()[:12]
            files[f".kimi-code/workspace-trust/wd_{folder.name}_{digest}"] = {"root": str(folder), "trustedAt": 1}
        return files

    def shell(self, command):
        return Tool("Bash", {"command": command})

    def write(self, path, content):
        reading = [Tool("Read", {"path": str(path)})] if path.exists() else []
        return [*reading, Tool("Write", {"path": str(path), "content": content})]


CLI = Kimi()
