"""What the CLIs that load a JavaScript plugin have in common. The scripts beside this file are those plugins."""

import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from agentmail.clis.base import Adapter, Waker
from agentmail.clis.events import Event, Fields, Limits, Moment, Reply, text_field

if TYPE_CHECKING:
    from agentmail.clis.config import Installation, OwnFile

_HEADING = "// Written by `agentmail setup`, which will write over any change.\n"


def script(path: str, *names: str, setup: Fields | None = None) -> "OwnFile":
    """Join these scripts into one file, in which `setup` is the constant `SETUP`."""
    from importlib import resources

    from agentmail.clis.config import OwnFile

    parts = [resources.files(__name__).joinpath(f"{name}.js").read_text("utf-8") for name in names]
    constant = f"const SETUP = {json.dumps(setup, indent=2)};\n" if setup else ""
    return OwnFile(path, "\n".join([_HEADING + constant, *parts]))


class PluginAdapter(Adapter):
    """Its plugin sends events with the usual fields, under the names of the moments, and gets each `Reply` as it is."""

    events: Mapping[str, Moment] = {moment.value: moment for moment in Moment}
    limits = Limits(takes_context_before_a_tool=False)
    waker: Waker | None = Waker()

    def parse(self, fields: Fields) -> Event | None:
        event = super().parse(fields)
        if event is None:
            return None
        failed = text_field(fields, "error")
        is_heard = event.moment is not Moment.START and not fields.get("unheard")
        return event._replace(
            failed=failed,
            is_heard=is_heard and not (failed and event.moment is Moment.STOP),
            automatic=bool(fields.get("automatic")),
            is_caught_up=fields.get("caught_up") is True,
        )

    def render(self, event: Event, reply: Reply) -> Fields:
        return {name: value for name, value in reply._asdict().items() if value}

    def plugin(self, folder: str, installation: "Installation", *helpers: str, **more: object) -> "OwnFile":
        """Return its plugin, which is the core, these other scripts, and the script of its name."""
        command = [*installation.command, "hook", self.name, "serve"]
        path = os.path.join(folder, "agentmail.js")
        return script(path, "core", *helpers, self.name, setup={"command": command} | more)
