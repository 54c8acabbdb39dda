"""Finding the git commands in a line of shell, each with the folder that it would run in. Nothing is run."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

UNKNOWN = "\0"
"""Stands in a word for what only the shell can know, such as the value of a variable."""

_HERE_DOCUMENT = r"""(?ms)(?<!<)<<-?[ \t]*(['"\\]?)([\w.-]+)['"]?([^\n]*)\n.*?^[ \t]*\2\r?$"""
_SUBSTITUTION = r"\$\((?:[^()]|\([^()]*\))*+\)|`[^`]*`"
_QUOTED = rf"""'[^']*'|"(?:{_SUBSTITUTION}|\\.|[^"\\])*+"|\\.|{_SUBSTITUTION}"""
_TOKEN = rf"""(?s)(#[^\n]*|\\\r?\n)|(\d*&?[<>]+[&|]?)|([;&|()\n])|((?:{_QUOTED}|[^\s;&|()<>])++)"""
_KEYWORDS = {"if", "then", "else", "elif", "do", "while", "until", "!", "{"}
_WRAPPERS = {"sudo", "doas", "env", "command", "exec", "time", "nohup", "nice", "timeout", "stdbuf", "xargs"}
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "powershell"}
_DEEPEST = 5


class GitCall(NamedTuple):
    folder: str
    """It holds UNKNOWN if only the shell can know it."""
    arguments: list[str]


def git_calls(line: str, folder: str, depth: int = 0) -> Iterator[GitCall]:
    if depth > _DEEPEST or "git" not in line:
        return
    if "<<" in line:
        line = re.sub(_HERE_DOCUMENT, r"\3", line)
    outer_folders: list[str] = []
    words: list[str] = []
    is_redirected = False
    for _, redirection, separator, word in _tokens(line):
        if word:
            for inner in _substitutions(word):
                yield from git_calls(inner, folder, depth + 1)
            if not is_redirected:
                words += _expanded(word, folder)
        elif separator:
            command, words = _unwrapped(words), []
            if command[:1] in (["cd"], ["pushd"]):
                outer_folders += [folder] if command[0] == "pushd" else []
                folder = _changed_to(folder, command[1:])
            else:
                yield from _calls_of(command, folder, depth)
            if separator == "(":
                outer_folders.append(folder)
            elif outer_folders and (separator == ")" or command == ["popd"]):
                folder = outer_folders.pop()
        is_redirected = bool(redirection)


def _tokens(line: str) -> list[tuple[str, str, str, str]]:
    """Split a line into comments, redirections, separators and words. Each token has one of the four."""
    if not any(each in line for each in "'\"\\`$#;&|()<>\n"):  # most lines need no pattern compiled
        return [*(("", "", "", word) for word in line.split()), ("", "", ";", "")]
    return re.findall(_TOKEN, line.replace("\\\n", "") + "\n")


def _substitutions(word: str) -> list[str]:
    if "$(" not in word and "`" not in word:
        return []
    pieces = [each for each in re.findall(_QUOTED, word, re.S) if each[0] not in "'\\"]
    found = [each for piece in pieces for each in re.findall(rf"\\.|{_SUBSTITUTION}", piece, re.S)]
    return [each[1:-1].removeprefix("(") for each in found if each[0] != "\\"]


def _expanded(word: str, folder: str) -> list[str]:
    if any(each in word for each in "'\"\\`$"):
        return [_unquoted(word)]
    word = os.path.expanduser(word)
    if "{" in word and (braces := re.fullmatch(r"([^{]*)\{([^{}]*,[^{}]*)\}([^{]*)", word)):
        return [braces[1] + each + braces[3] for each in braces[2].split(",")]
    if "*" in word and UNKNOWN not in folder:
        import glob

        return glob.glob(word, root_dir=folder) or [word]
    return [word]


def _unquoted(word: str) -> str:
    parts = []
    while word:
        quote, end = word[0], word.find(word[0], 1)
        if quote == "'" and end > 0:
            parts.append(word[1:end])
            word = word[end + 1 :]
        elif quote == '"' and (end := _closing_quote(word)) > 0:
            inside = word[1:end].replace('\\"', '"')
            parts.append(inside.replace("$", UNKNOWN).replace("`", UNKNOWN))
            word = word[end + 1 :]
        elif quote == "\\" and os.sep != "\\":
            parts.append(word[1:2])
            word = word[2:]
        else:
            parts.append(UNKNOWN if quote in "$`" else quote)
            word = word[1:]
    return "".join(parts)


def _closing_quote(word: str) -> int:
    end = word.find('"', 1)
    while end > 0 and word[end - 1] == "\\":
        end = word.find('"', end + 1)
    return end


def _program(word: str) -> str:
    return os.path.basename(word).lower().removesuffix(".exe")


def _unwrapped(words: list[str]) -> list[str]:
    """Drop what stands before the real command: keywords, variables, and programs that only run another."""
    while words and (words[0] in _KEYWORDS or ("=" in words[0] and words[0].partition("=")[0].isidentifier())):
        words = words[1:]
    if not words or _program(words[0]) not in _WRAPPERS:
        return words
    start = next((at for at, word in enumerate(words) if _program(word) in {"git", *_SHELLS}), len(words))
    return words[start:] + ([UNKNOWN] if "xargs" in words[:start] else [])


def _changed_to(folder: str, arguments: list[str]) -> str:
    target = next((each for each in arguments if each not in ("--", "-P", "-L")), os.path.expanduser("~"))
    return os.path.join(folder, UNKNOWN if target == "-" else target)


def _calls_of(command: list[str], folder: str, depth: int) -> Iterator[GitCall]:
    program = _program(command[0]) if command else ""
    if program == "git":
        yield GitCall(folder, command[1:])
    elif program == "eval":
        yield from git_calls(" ".join(command[1:]), folder, depth + 1)
    elif program in _SHELLS:
        for flag, script in pairwise(command):
            if flag.lower() == "-command" or (flag[:1] == "-" and flag[1:].isalpha() and "c" in flag):
                yield from git_calls(script, folder, depth + 1)
