import os

from tests.real_agents.cli import IS_OLDEST, SUBAGENT, Cli
from tests.real_agents.steps import Patch, Tool


class Codex(Cli):
    command = "codex"
    one_off = "exec --dangerously-bypass-hook-trust"
    has_our_shell_rule = False
    without_dialogs = "--yolo -m gpt-5.5"  # a model that it does not know is offered no edit tool
    wakes = (2, 0) if IS_OLDEST else (1, 1)  # the oldest starts no daemon
    hook_ends_turn = False
    failing_tool = Tool("view_image", {"path": "nothing.png"})
    subagent = Tool("multi_agent_v1.spawn_agent", {"message": SUBAGENT})
    prompt_hook = (".codex/hooks.json", "UserPromptSubmit")

    def variables(self, url):
        return {"MOCK_KEY": "dummy"}

    def files(self, url, trusted):
        config = [
            'model = "mock-model"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false',
            f'[sandbox_workspace_write]\nwritable_roots = ["{trusted[0].parent}/deleted repository/.agentmail"]',
            "[analytics]\nenabled = false",
            '[notice.model_migrations]\n"gpt-5.5" = "gpt-6-sol"',
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{url}/v1"',
            'env_key = "MOCK_KEY"\nwire_api = "responses"',
            *(f'[projects."{folder}"]\ntrust_level = "trusted"' for folder in trusted),
        ]
        return {
            ".codex/config.toml": "\n".join(config) + "\n",
            ".profile": f"PATH={os.environ['PATH']}\n",  # it runs a login shell, and /etc/profile may reset that
        }

    def write(self, path, content):
        return [Patch(f"*** Begin Patch\n*** Add File: {path.name}\n+{content}*** End Patch\n")]


CLI = Codex()
