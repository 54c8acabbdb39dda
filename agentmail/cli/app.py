"""The typer application: every command, the help, and shell completion."""

import inspect
import re
import sys
from typing import Annotated

import typer

from agentmail import __version__
from agentmail.cli import output
from agentmail.cli.commands import agents, conversation, mail, mailman, overview, team
from agentmail.errors import AgentmailError

COMMANDS = (
    *(mail.send, mail.receive, mail.status),
    *(conversation.reply, conversation.ask, conversation.recall, conversation.show),
    *(overview.log, overview.top, conversation.resume),
    *(team.recipients, team.name, team.onboard, team.cleanup, team.abort),
    *(agents.setup, agents.doctor, agents.hook, agents.mcp),
    *(mailman.mailman, mailman.demo),
)


def _version(wanted: bool) -> None:
    if wanted:
        output.say(f"agentmail {__version__}")
        raise typer.Exit


def _root(
    context: typer.Context,
    _: Annotated[bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")] = False,
) -> int:
    """Mail between coding agents. An agent's name is its tmux window's, or AGENTMAIL_NAME.

    Examples:
      agentmail demo                    see it work
      agentmail setup                   connect Claude Code, Codex and Gemini CLI
      agentmail mailman --daemon        wake other agents when they have mail
      agentmail send bob "tests pass"
      agentmail receive
    """
    if context.invoked_subcommand is None:
        output.write(context.get_help() + "\n", sys.stderr)
        return 1
    return 0


def _help(function: object) -> str:
    """The docstring, with its examples marked so that their lines are not rewrapped."""
    return re.sub(r"(?m)^Examples:", "\b\nExamples:", inspect.getdoc(function) or "")


def build() -> typer.Typer:
    app = typer.Typer(
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback(invoke_without_command=True, help=_help(_root))(_root)
    for command in COMMANDS:
        app.command(help=_help(command))(command)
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
