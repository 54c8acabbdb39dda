"""The lines that define functions, classes and types, and the names that new lines use. No I/O."""

import os
import re
from typing import NamedTuple

_NAME = r"([A-Za-z_$][\w$]*)"
_PYTHON = (
    rf"(?:async +)?(?:def|class) +{_NAME}",
    rf"type +{_NAME}(?:\[.*\])? *=",
)
_EXPORTED = r"(?:(?:export|default|declare|abstract|async) +)*"
_JAVASCRIPT = (
    rf"{_EXPORTED}(?:function[ *]+|(?:class|interface|(?:const +)?enum) +){_NAME}",
    rf"{_EXPORTED}type +{_NAME}(?:<.*>)? *=",
    rf"{_EXPORTED}(?:(?:const|let|var) +|(?:module\.)?exports\.){_NAME}(?::[^=]+)? *= *(?:async\b *)?"
    r"(?:function\b|(?:<[^>]*>)?\((?:.*\) *(?::[^=]+)?=>|\{?$)|[\w$]+ *=>)",
    r"(?:(?:public|private|protected|static|async|get|set|override) +)*(?!(?:if|for|while|switch|catch|function)\b)"
    rf"{_NAME}(?:<[^>]*>)?\((?![^)]*(?:function\b|['\"`],))[^()]*\) *(?::[^=;]+)?\{{",
)
_GO = (
    rf"func +(?:\([^)]*\) *)?{_NAME}",
    rf"type +{_NAME}",
)
_RUST = (
    r"(?:pub(?:\([^)]*\))? +)?(?:(?:const|async|unsafe|default|extern(?: +\"[^\"]*\")?) +)*"
    rf"(?:fn|struct|enum|union|trait|type) +{_NAME}",
)
_LANGUAGES = {
    "python": (".py .pyi", _PYTHON),
    "javascript": (".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte", _JAVASCRIPT),
    "go": (".go", _GO),
    "rust": (".rs", _RUST),
}
"""Each one's endings, and patterns for the start of a line that defines something. A pattern's group is the name."""
_BY_ENDING = {ending: language for language, (endings, _) in _LANGUAGES.items() for ending in endings.split()}
_CONSTRUCTORS = ("__init__", "constructor")
_COMMENTS = ("#", "//", "/*", "* ")
_LONGEST_LINE = 500
_MOST_LINES = 30


class Redefinition(NamedTuple):
    name: str
    old: str
    new: str
    """It is empty if the definition has been removed."""


class Summary(NamedTuple):
    """What one side's change of a file means for the other."""

    redefined: list[Redefinition]
    uses: str
    """The words of its new lines, with spaces between."""
    defines: str
    """Likewise the names that its new lines define."""


def language_of(path: str) -> str:
    return _BY_ENDING.get(os.path.splitext(path)[1], "")


def _head(language: str, lines: list[str]) -> str:
    """Return a definition up to where its body starts, as one line. Its parameters may go over several."""
    depth = 0
    taken: list[str] = []
    is_an_alias = language != "go" and re.match(r"(?:(?:export|declare|pub\S*) +)*type ", lines[0])
    for line in lines:
        line = re.sub(r"(?:^|\s)(?:#|//) .*", "", line)
        for found in re.finditer(r"""=>|interface\{\}|"[^"]*"|[][(){}:]""", line):
            starts_the_body = found[0] in ((":",) if language == "python" else ("{", "=>"))
            if depth == 0 and starts_the_body and not is_an_alias:
                return _joined([*taken, line[: found.end()]])
            depth += (found[0] in "([") - (found[0] in ")]")
        taken.append(line)
        if depth <= 0:
            break
    return _joined(taken)


def _joined(lines: list[str]) -> str:
    return re.sub(r"(?<=[(\[]) |,? (?=[)\]])", "", " ".join(lines))


def _essence(head: str) -> str:
    """Leave out what a formatter changes."""
    return re.sub(r"""[\s'",;(){:]""", "", head)


def _definitions(language: str, lines: list[str]) -> dict[tuple[str, str], str]:
    """Return each definition's head, by its name and its essence. A constructor goes by the name of its class."""
    pattern = re.compile("|".join(_LANGUAGES[language][1]))
    found, latest_class = {}, ""
    for number, line in enumerate(lines):
        if match := pattern.match(line):
            name = match[match.lastindex or 0]
            latest_class = name if "class " in match[0] else latest_class
            head = _head(language, lines[number : number + _MOST_LINES])
            found[latest_class if name in _CONSTRUCTORS else name, _essence(head)] = head
    return found


def _lines(version: bytes | None) -> list[str]:
    return [line.strip()[:_LONGEST_LINE] for line in (version or b"").decode(errors="replace").splitlines()]


def heads(path: str, version: bytes | None) -> set[str]:
    return set(_definitions(language_of(path), _lines(version)).values())


def summarise(path: str, old: bytes | None, new: bytes | None) -> Summary:
    language, old_lines, new_lines = language_of(path), _lines(old), _lines(new)
    before, after = _definitions(language, old_lines), _definitions(language, new_lines)
    added = {key: head for key, head in after.items() if key not in before}
    successors = {name: head for (name, _), head in added.items()}
    redefined = [
        Redefinition(key[0], head, successors.get(key[0], "")) for key, head in before.items() if key not in after
    ]
    code = [line for line in set(new_lines) - set(old_lines) if not line.startswith(_COMMENTS)]
    without_prose = re.sub(r"""(?m)\s(?:#|//) .*|(?<!f)"[^"\n]*"|(?<![f&<])'[^'\n]*'""", " ", "\n".join(code))
    words = set(re.findall(_NAME, without_prose))
    return Summary(redefined, " ".join(sorted(words)), " ".join(sorted(successors)))
