"""What `doctor` says of each CLI's settings."""

from collections.abc import Iterator
from typing import NamedTuple

from agentmail.clis.base import Adapter
from agentmail.clis.config import Installation
from agentmail.setup import documents, install, versions
from agentmail.store.store import Store


class Finding(NamedTuple):
    text: str
    remedy: str = ""
    """One that is set up has none."""
    is_left_out: bool = False
    """The person may have chosen not to set it up."""


def findings(adapters: list[Adapter], store: Store, skill: str) -> Iterator[Finding]:
    """Yield one finding for each of these CLIs."""
    places = [install.installation(store, skill, project=flag) for flag in (False, True)]
    too_old = versions.too_old(adapters)
    for adapter in adapters:
        if adapter in too_old:
            yield Finding(too_old[adapter], f"upgrade it, then: agentmail setup {adapter.name}")
        else:
            yield _of_settings(adapter, places)


def _of_settings(adapter: Adapter, places: list[Installation]) -> Finding:
    """`places` holds the user's installation and then the repository's."""
    plans = [install.plan(adapter, place) for place in places]
    begun = [any(not (each.pristine or each.fault) for each in plan) for plan in plans]
    sound = [all(each.action == "unchanged" for each in plan) for plan in plans]
    in_project = not sound[0] and begun[1]
    changes, fix = plans[in_project], f"agentmail setup {adapter.name}" + (" --project" if in_project else "")
    title, project = adapter.title, str(places[1].project)
    if faults := [each.fault for each in changes if each.fault]:
        return Finding(f"{title}: {faults[0]}", fix)
    if not any(begun):
        return Finding(f"{title} is not set up", fix, is_left_out=True)
    if unloadable := [each for each in changes if each.unloadable]:
        path, why = unloadable[0].path, unloadable[0].unloadable
        return Finding(f"{title} loads nothing from {path}, because {why}", "make that file plain JSON")
    if missing := install.missing_folders(adapter, places[in_project]):
        return Finding(f"{title}: its sandbox lists {missing[0]}, which has gone, and may then fail", fix)
    if stale := [each.path for each in changes if each.action != "unchanged"]:
        more = f", and {len(stale) - 1} more" if stale[1:] else ""
        return Finding(f"{title}: missing or out of date in {stale[0]}{more}", fix)
    if obstacle := adapter.obstacle(changes[0].path, project, documents.reader):
        return Finding(f"{title}: {obstacle[0]}", obstacle[1])
    return Finding(f"{title} is set up")
