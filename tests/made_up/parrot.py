"""The adapter of a made-up agent CLI, with events, replies and a prompt unlike any real one's."""

import os

from agentmail.clis.base import Adapter, Signs
from agentmail.clis.config import Hooks, SharedFile
from agentmail.clis.events import Event, Moment
from agentmail.clis.profile import Input

PROMPT = "polly% "


class Parrot(Adapter):
    name = "parrot"
    title = "Parrot"
    signs = Signs(mark="PARROT", hook_variable="PARROT_PERCH")
    events = {  # noqa: RUF012
        "hatch": Moment.START,
        "hear": Moment.PROMPT,
        "peck": Moment.TOOL,
        "hush": Moment.STOP,
        "fly": Moment.END,
    }

    def parse(self, fields):
        if not fields.get("perch"):
            raise ValueError("the event names no perch")
        moment = self.events.get(fields.get("what"))
        words = fields.get("words", "")
        return moment and Event(moment, fields["perch"], fields["what"], prompt=words, is_caught_up=True)

    def render(self, event, reply):
        return {name: words for name, words in zip(("learn", "squawk"), reply, strict=False) if words}

    def find_input(self, rows, screen):
        row = rows[screen.cursor_y].text
        if not row.startswith(PROMPT.rstrip()):
            return None
        typed = row[len(PROMPT) :]
        return Input(screen.cursor_y, typed, empty=not typed)

    def home(self):
        return os.path.expanduser("~/.parrot")

    def config(self, installation):
        folder = os.path.join(installation.project, ".parrot") if installation.project else self.home()
        hooks = Hooks({event: [installation.hook(self.name)] for event in self.events})
        return [SharedFile(os.path.join(folder, "hooks.json"), [hooks])]


ADAPTER = Parrot()
