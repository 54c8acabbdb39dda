"""The typer application: every command, the help, and shell completion."""

import inspect
import re
import sys
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from agentmail import __version__, clis
from agentmail.cli import output, reference, table
from agentmail.errors import AgentmailError
from agentmail.identity import launches
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail.roster import Roster
from agentmail.store.entries import STATUSES


def _names(context: typer.Context, incomplete: str) -> list[str]:
    if context.params.get("words") or context.params.get("recipient"):
        return []
    try:
        store = output.store()
        panes = Panes(store)
        others = [each.name for each in Roster(store, identify(store, panes), panes).others()]
    except (AgentmailError, OSError):
        return []
    return _offered(others, incomplete)


def _offered(names: Iterable[str], incomplete: str) -> list[str]:
    """bash expands what a completion offers, so a name that needs quoting is not offered."""
    return [name for name in names if name.startswith(incomplete) and all(c.isalnum() or c in "-_." for c in name)]


def _agents(incomplete: str, *, running: bool) -> list[str]:
    try:
        return _offered((each.name for each in launches.of(output.store()) if each.is_running == running), incomplete)
    except (AgentmailError, OSError):
        return []


_COMPLETIONS: dict[str, Callable[..., list[str]]] = {
    "name": _names,
    "agent": lambda incomplete: _agents(incomplete, running=True),
    "ended": lambda incomplete: _agents(incomplete, running=False),
    "status": lambda: list(STATUSES),
    "cli": lambda: list(clis.MODULES),
}
"""What the shell offers for a half-typed word."""


def _version(wanted: bool) -> None:
    if wanted:
        output.say(f"agentmail {__version__}")
        raise typer.Exit


def _root(
    context: typer.Context,
    _: Annotated[bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")] = False,
) -> int:
    """Run coding agents as a team: they write to each other, are woken for their mail, and hand work over.

    Examples:
      agentmail setup
      agentmail spawn api --cli codex --worktree
      agentmail send api --task "add the endpoint"
      agentmail top
      agentmail doctor
    """
    if context.invoked_subcommand is None:
        output.write(context.get_help() + "\n", sys.stderr)
        return 1
    return 0


def _help(function: object) -> str:
    """The docstring, with its examples marked so that their lines are not rewrapped."""
    return re.sub(r"(?m)^Examples:", "\b\nExamples:", inspect.getdoc(function) or "")


def _declared(command: table.Command, name: str) -> object:
    """Return what typer needs to know of a parameter of the command."""
    words = command.words
    if words and words.parameter == name:
        metavar = words.value.format(clis="|".join(clis.MODULES))
        return typer.Argument(metavar=metavar, help=words.help, autocompletion=_COMPLETIONS.get(words.completes))
    flag = command.flags[name]
    return typer.Option(
        *flag.spellings,
        metavar=flag.value or None,
        help=flag.help,
        hidden=not flag.help,
        autocompletion=_COMPLETIONS.get(flag.completes),
    )


def _for_typer(name: str) -> Callable[..., int | None]:
    """Return a function with the signature that typer reads, which calls the command."""

    def call(**options: object) -> int | None:
        return table.function(name)(**options)

    parameters = [
        each.replace(annotation=Annotated[each.annotation, _declared(table.COMMANDS[name], each.name)])
        for each in inspect.signature(table.function(name)).parameters.values()
    ]
    vars(call)["__signature__"] = inspect.Signature(parameters)
    call.__annotations__ = {each.name: each.annotation for each in parameters}
    return call


class _Grouped(TyperGroup):
    def format_commands(self, ctx: object, formatter: Any) -> None:
        """List each command with its whole first sentence."""
        for title, names in reference.GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name, _help(table.function(name)).partition("\n")[0]) for name in names])


def build() -> typer.Typer:
    listed = {name for names in reference.GROUPS.values() for name in names}
    app = typer.Typer(
        cls=_Grouped,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback(invoke_without_command=True, help=_help(_root))(_root)
    for name in table.COMMANDS:
        app.command(name, help=_help(table.function(name)), hidden=name not in listed)(_for_typer(name))
    return app


def run(argv: list[str]) -> int:
    try:
        code = typer.main.get_command(build()).main(argv, "agentmail", standalone_mode=False)
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        where = context.command_path if context else "agentmail"
        raise AgentmailError(f"{error.format_message().rstrip('.')} (see `{where} --help`)") from None
    except typer.Abort:
        raise KeyboardInterrupt from None
    return code if isinstance(code, int) else 0
