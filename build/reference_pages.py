"""The manual's references of commands and settings, made from the code. Run as a script, this writes them."""

import inspect
from collections.abc import Iterable, Sequence
from pathlib import Path

from agentmail import clis
from agentmail.cli import reference, table
from agentmail.remote import relay_settings
from agentmail.store.settings import Settings

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "reference"
NOTE = "<!-- Generated from the code by `python build/tasks.py reference`. -->"


def _command(name: str) -> list[str]:
    command = table.COMMANDS[name]
    prose, _, examples = (inspect.getdoc(table.function(name)) or "").partition("Examples:")
    words = command.words.value.format(clis="|".join(clis.MODULES)) if command.words else ""
    lines = [f"### {name}", "", f"`{f'agentmail {name} {words}'.strip()}`", ""]
    for paragraph in prose.strip().split("\n\n"):
        lines += [" ".join(paragraph.split()), ""]
    shown = [flag for flag in command.flags.values() if flag.help and flag.written != "--json"]
    for flag in shown:
        lines.append(f"- {', '.join(f'`{each} {flag.value}'.strip() + '`' for each in flag.spellings)}: {flag.help}")
    if "as_json" in command.flags:
        lines.append(f"- `--json` prints {reference.JSON[name]}.")
    return [*lines, "", "```sh", *map(str.strip, examples.strip().splitlines()), "```", ""]


def commands() -> str:
    lines = ["# Commands", "", NOTE, ""]
    lines += ["`agentmail COMMAND --help` says the same, and `agentmail --install-completion` adds completion.", ""]
    lines += ["With `--json` a command prints one object a line. A field that is not known is null.", ""]
    lines += ["A duration `D` is written `90`, `90s`, `5m`, `2h` or `1d`.", ""]
    for title, names in reference.GROUPS.items():
        lines += [f"## {title}", "", *(line for name in names for line in _command(name))]
    lines += ["## Exit codes", "", *(f"- {code}: {meaning}" for code, meaning in reference.EXIT_CODES.items()), ""]
    lines += ["An error is one line on stderr that starts `error: `. `warning: ` and `note: ` stop nothing."]
    return "\n".join(lines) + "\n"


def _default(value: object) -> str:
    return "none" if value is None else f"{value:g}" if isinstance(value, float | int) else str(value)


_OF_THE_TEAM = """\
Each comes from the variable `AGENTMAIL_<KEY>`, or else from `.agentmail/config.toml`, or else from `.agentmail.toml` \
in the repository's root. Commit only the last, since git can delete a store in which it tracks a file. These files \
can come with a repository, so no setting in them names a command, a server or a path.

Times are seconds, or durations such as `"5m"`. The mailman reads its own settings when it starts, and refuses a bad \
one by name. Hooks and commands warn of a bad one, and keep the others."""
_OF_THE_USER = """\
These are read from `~/.config/agentmail/config.toml`, under `XDG_CONFIG_HOME` if that is set, and never from a \
repository. Those of the relay also come from {}. A mailman that a hook starts has that agent's variables, so the \
file is the surer place."""


def _table(*titles: str, rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (titles, ["---"] * len(titles), *rows))


def settings() -> str:
    defaults = Settings()._asdict()
    of_the_team = [(f"`{key}`", f"`{_default(defaults[key])}`", text) for key, text in reference.TEAM_SETTINGS.items()]
    parts = [
        *("# Settings", NOTE, "## A team's", _OF_THE_TEAM),
        _table("key", "default", "meaning", rows=of_the_team),
        *("## Your own", _OF_THE_USER.format(", ".join(f"`{each}`" for each in relay_settings.VARIABLES))),
        _table("key", "meaning", rows=((f"`{key}`", text) for key, text in reference.USER_SETTINGS.items())),
        "## Variables",
        _table("variable", "meaning", rows=((f"`{name}`", text) for name, text in reference.VARIABLES.items())),
    ]
    return "\n\n".join(parts) + "\n"


PAGES = {"commands.md": commands, "settings.md": settings}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (FOLDER / file).write_text(page(), encoding="utf-8", newline="\n")
