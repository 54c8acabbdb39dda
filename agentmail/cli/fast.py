"""The plain forms of every command, parsed without typer, which takes 70 ms to load.

Anything else is left to typer. Both call the same functions, and a test holds their parses equal.
"""

from typing import Any

from agentmail.cli import table


def parse(argv: list[str]) -> dict[str, Any] | None:
    """Return the arguments for the function of the command that comes first."""
    command = table.COMMANDS.get(argv[0]) if argv else None
    if command is None:
        return None
    flags = {spelling: (name, flag) for name, flag in command.flags.items() for spelling in flag.spellings}
    options: dict[str, Any] = {}
    words: list[str] = []
    rest = iter(argv[1:])
    for argument in rest:
        if argument in flags:
            name, flag = flags[argument]
            options[name] = next(rest, None) if flag.value else True
            if options[name] is None or flag.kind is not str:
                return None
        elif argument == "--":
            words.extend(rest)
        elif argument.startswith("-"):
            return None
        else:
            words.append(argument)
    return _with_words(options, command.words, words)


def _with_words(options: dict[str, Any], expected: table.Words | None, words: list[str]) -> dict[str, Any] | None:
    if not words:
        return None if expected and expected.required else options
    if expected is None or (len(words) > 1 and not expected.many):
        return None
    return options | {expected.parameter: words if expected.many else words[0]}
