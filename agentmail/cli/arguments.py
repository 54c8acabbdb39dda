"""Arguments as people write them, made into the one form that the parsers take."""

import re

from agentmail.cli import table

# Go's flag package takes a long flag with one dash too.
_GO_FLAGS = frozenset(
    {"-help", "-recipient", "-message", "-hook", "-daemon", "-dry-run", "-stale-hours", "-delivered-hours"}
)
_FLAG = r"(?s)--?[A-Za-z][A-Za-z-]*(=.*)?"


def normalise(argv: list[str]) -> list[str]:
    """Put a command's free text after `--`, so that "- a list item" or "-r is the flag" is text and not a flag."""
    if argv[:1] == ["help"]:
        return [*argv[1:2], "--help"]
    flags: list[str] = []
    words: list[str] = []
    command = table.COMMANDS.get(argv[0] if argv else "") or table.Command({})
    takes_text = command.words is not None and command.words.is_text
    takes_a_command = command.words is not None and command.words.is_command
    take_a_value = [spelling for flag in command.flags.values() if flag.value for spelling in flag.spellings]
    rest = iter(argv)
    for argument in rest:
        if argument.partition("=")[0] in _GO_FLAGS:
            argument = f"-{argument}"
        elif takes_text and argument[:3] in ("-r=", "-m="):
            argument = f"{'--recipient' if argument[1] == 'r' else '--message'}{argument[2:]}"
        if argument == "--":
            words.extend(rest)
        elif takes_a_command and flags and not argument.startswith("-"):
            words += [argument, *rest]
        elif not (takes_text or takes_a_command) or not flags:
            flags.append(argument)
        elif argument in take_a_value:
            if (value := next(rest, None)) is None:
                return [*flags, argument]  # for the parser to refuse
            flags += [argument, value]
        else:
            (flags if argument[:1] == "-" and re.fullmatch(_FLAG, argument) else words).append(argument)
    return [*flags, "--", *words] if words else flags
