"""The plain forms of the commands that run on every turn, parsed without typer, which takes 70 ms to load.

Anything else is left to typer. Both call the same functions, and a test holds their parses equal.
"""

from typing import Any, NamedTuple


class Form(NamedTuple):
    switches: dict[str, str]
    values: dict[str, str]
    words: str | None = None


FORMS = {
    "send": Form(
        {"--create": "create", "--urgent": "urgent", "--batch": "batch", "--json": "as_json"},
        {"-r": "recipient", "--recipient": "recipient", "-m": "message", "--message": "message"}
        | {"--file": "file", "--data": "data", "--expires": "expires", "--replaces": "replaces", "--key": "key"},
        "words",
    ),
    "receive": Form(
        {"--all": "everything", "--peek": "peek", "--hook": "hook", "--wait": "wait", "--follow": "follow"}
        | {"--ack": "ack", "--json": "as_json"},
        {"--timeout": "timeout"},
    ),
    "mailman": Form({"--detached": "detached", "--verbose": "verbose"}, {}),  # it would carry typer for days
    "hook": Form({}, {}, "words"),
    "status": Form({"--json": "as_json"}, {}, "words"),
}


class ParsedCall(NamedTuple):
    command: str
    options: dict[str, Any]

    def run(self) -> int:
        code: int = __import__(f"agentmail.cli.{self.command}", fromlist=["run"]).run(**self.options)
        return code


def parse(argv: list[str]) -> ParsedCall | None:
    if not argv or (form := FORMS.get(argv[0])) is None:
        return None
    options: dict[str, Any] = {}
    words: list[str] = []
    rest = iter(argv[1:])
    for argument in rest:
        if argument in form.switches:
            options[form.switches[argument]] = True
        elif argument in form.values and (value := next(rest, None)) is not None:
            options[form.values[argument]] = value
        elif argument == "--":
            words.extend(rest)
        elif argument.startswith("-"):
            return None
        else:
            words.append(argument)
    if words:
        if form.words is None:
            return None
        options[form.words] = words
    return ParsedCall(argv[0], options)
