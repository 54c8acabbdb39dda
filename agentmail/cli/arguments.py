"""Arguments as people write them, made into the one form that the parsers take."""

import re

# Go's flag package takes a long flag with one dash too.
_GO_FLAGS = frozenset(
    {"-help", "-recipient", "-message", "-hook", "-daemon", "-dry-run", "-stale-hours", "-delivered-hours"}
)
_TAKE_TEXT = frozenset({"send", "reply", "ask", "abort"})
_TAKE_A_VALUE = frozenset(
    {"-r", "--recipient", "-m", "--message", "--file", "--data", "--expires", "--replaces", "--key", "--timeout"}
)
_FLAG = r"(?s)--?[A-Za-z][A-Za-z-]*(=.*)?"


def normalise(argv: list[str]) -> list[str]:
    """Put a command's free text after `--`, so that "- a list item" or "-r is the flag" is text and not a flag."""
    if argv[:1] == ["help"]:
        return [*argv[1:2], "--help"]
    flags: list[str] = []
    words: list[str] = []
    takes_text, rest = bool(argv) and argv[0] in _TAKE_TEXT, iter(argv)
    for argument in rest:
        if argument.partition("=")[0] in _GO_FLAGS:
            argument = f"-{argument}"
        elif takes_text and argument[:3] in ("-r=", "-m="):
            argument = f"{'--recipient' if argument[1] == 'r' else '--message'}{argument[2:]}"
        if argument == "--":
            words.extend(rest)
        elif not takes_text or not flags:
            flags.append(argument)
        elif argument in _TAKE_A_VALUE:
            if (value := next(rest, None)) is None:
                return [*flags, argument]  # for the parser to refuse
            flags += [argument, value]
        else:
            (flags if argument[:1] == "-" and re.fullmatch(_FLAG, argument) else words).append(argument)
    return [*flags, "--", *words] if words else flags
