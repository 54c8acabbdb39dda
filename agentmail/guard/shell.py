"""Finding the git commands in a line of shell, each with the folder that it would run in. Nothing is run.

It reads sh, and as much of PowerShell as looks like it, in one pass. tree-sitter's grammar, the one well-kept parser,
knows no PowerShell and can take minutes over a hostile line.
"""

import os
import re
from itertools import pairwise
from typing import NamedTuple

UNKNOWN = "\0"
"""Stands in a word for what only the shell can know, such as the output of a command."""
LONGEST = 2**20
MOST_PIECES = 20_000

_DEEPEST = 20
_BREAK = "\1"
"""Where the value of a variable splits its word."""
_NEW_FOLDER = os.path.join(os.path.abspath(os.sep), "a-folder-that-mktemp-has-yet-to-make")
_BETWEEN_WORDS = re.compile(
    r"""(?:[^\S\n]|\\\r?\n)*+(?:(?P<comment>\#[^\n]*)|<<-?[ \t]*(?P<here>[^\s;&|()<>]+)"""
    r"""|(?P<redirection>\d*+&?[<>]+[&|]?)[ \t]*"""
    r"""|(?P<separator>[;&|()\n]|[{}](?![^\s;&|()])|\Z))?"""
)
_PIECE = re.compile(r"""[^\s;&|()<>'"\\`$]+|'[^']*'?|\$\(\(?|\$\w+|\$\{[^}]*\}?|\\\r?\n|["\\`$]""")
_QUOTED_PIECE = re.compile(r"""[^"\\`$]+|\$\(\(?|\$\w+|\$\{[^}"]*\}?|\\\r?\n|\\["\\`$]|["\\`$]""")
_ASSIGNMENT = re.compile(r"(?s)([A-Za-z_]\w*)=(.*)")
_KEYWORDS = {"if", "then", "else", "elif", "do", "while", "until", "!", "export", "local", "readonly", "declare"}
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "powershell", "cmd"}
_MOVES = {"cd": False, "chdir": False, "set-location": False, "pushd": True, "push-location": True}
"""The commands that change the folder, and whether each remembers the last."""
_RUNS_NOTHING_HERE = {
    *("echo", "printf", "write-host", "write-output", "cat", "grep", "rg", "ag", "man", "tldr", "which", "type"),
    *("agentmail", "gh", "ssh", "docker", "podman", "kubectl", "for", "alias", ":", "true"),
}
"""Any other program may pass its arguments on as a command."""


class TooLong(Exception):
    """The line is past what can be read quickly."""


class GitCall(NamedTuple):
    folder: str
    """It holds UNKNOWN if only the shell can know it."""
    arguments: tuple[str, ...]


class _Word(NamedTuple):
    text: str
    may_expand: bool = False
    """Whether it has a wildcard or a brace outside quotes."""


class _Reading:
    """What all the scripts of one line share."""

    def __init__(self) -> None:
        self.calls: list[GitCall] = []
        self.may_have_made_folders = False
        self._pieces = 0

    def count(self, pieces: int = 1) -> None:
        self._pieces += pieces
        if self._pieces > MOST_PIECES:
            raise TooLong


def git_calls(line: str, folder: str) -> list[GitCall]:
    """Raises TooLong."""
    if "git" not in line:
        return []
    if len(line) > LONGEST:
        raise TooLong
    reading = _Reading()
    _Script(line, reading, folder, {"HOME": os.path.expanduser("~")}, 0).read()
    return reading.calls


def for_git(path: str) -> str:
    """Return a path of Windows with forward slashes, and with `C:/` where Git Bash has `/c/`."""
    return re.sub(r"^/([A-Za-z])(?:/|$)", r"\1:/", path).replace(os.sep, "/") if os.sep == "\\" else path


def joined(folder: str, path: str) -> str:
    return os.path.join(folder, for_git(path))


def _program(word: str) -> str:
    return os.path.basename(word).lower().removesuffix(".exe")


class _Script:
    def __init__(self, source: str, reading: _Reading, folder: str, variables: dict[str, str], depth: int) -> None:
        if depth > _DEEPEST:
            raise TooLong
        self._source, self._reading, self._depth = source, reading, depth
        self._at = 0
        self._folder, self._variables = folder, dict(variables)
        self._pushed: list[str] = []
        self._last_command: list[str] = []
        self._is_a_substitution = False

    def _inner(self, source: str, folder: str = "") -> "_Script":
        return _Script(source, self._reading, folder or self._folder, self._variables, self._depth + 1)

    def _read_inner(self, source: str, folder: str = "") -> None:
        if "git" in source:
            self._reading.count(len(source) // 1000)
            self._inner(source, folder).read()

    # Commands

    def read(self) -> None:
        """Read to the end, or in a substitution to the bracket that closes it."""
        words: list[_Word] = []
        subshells: list[str] = []
        documents: list[tuple[str, bool]] = []
        while found := _BETWEEN_WORDS.match(self._source, self._at):
            self._reading.count()
            self._at, separator = found.end(), found["separator"]
            if found["here"]:
                is_a_script = any(_program(each.text) in _SHELLS for each in words[:3])
                documents.append((re.sub(r"""['"\\]""", "", found["here"]), is_a_script))
            elif found["redirection"]:
                self._word()
            elif separator is not None:
                self._run(words, separator)
                words = []
                while separator == "\n" and documents:
                    self._here_document(*documents.pop(0))
                if separator == "(":
                    subshells.append(self._folder)
                elif separator == ")" and subshells:
                    self._folder = subshells.pop()
                elif not separator or (separator == ")" and self._is_a_substitution):
                    return
            elif not found["comment"]:
                words.append(self._word())

    def _here_document(self, delimiter: str, is_a_script: bool) -> None:
        self._reading.count(20)
        end = re.compile(rf"(?m)^[ \t]*{re.escape(delimiter[:200])}\r?$").search(self._source, self._at)
        if end is None:  # it was a shift, as in `((a << b))`
            self._reading.count(len(self._source) // 500)
            return
        body, self._at = self._source[self._at : end.start()], end.end()
        if is_a_script:
            self._read_inner(body)

    def _run(self, words: list[_Word], separator: str) -> None:
        assigned: dict[str, str] = {}
        while words and (words[0].text in _KEYWORDS or _ASSIGNMENT.match(words[0].text)):
            name, is_assigned, value = words.pop(0).text.partition("=")
            assigned |= {name: value.replace(_BREAK, " ")} if is_assigned else {}
        words = [each._replace(text=part) for each in words for part in each.text.split(_BREAK)]
        if not words:
            self._variables |= assigned
            return
        self._last_command = command = [each.text for each in words]
        program = _program(command[0])
        if program in _MOVES:
            self._pushed += [self._folder] if _MOVES[program] else []
            target = next((each for each in command[1:] if each[:1] != "-" or each == "-"), self._variables["HOME"])
            self._change_folder(joined(self._folder, UNKNOWN if target == "-" else target), separator)
        elif program in ("popd", "pop-location") and self._pushed:
            self._folder = self._pushed.pop()
        elif program in ("for", "read"):
            self._variables |= dict.fromkeys(command[1:2] if program == "for" else command[1:], UNKNOWN)
        elif program == "eval":
            self._read_inner(" ".join(command[1:]))
        elif program not in _RUNS_NOTHING_HERE:
            self._run_program(words, self._variables | assigned)

    def _change_folder(self, folder: str, separator: str) -> None:
        """After a `cd` that fails, a new line or a semicolon goes on in the old folder."""
        may_be_there = UNKNOWN in folder or self._reading.may_have_made_folders or os.path.isdir(folder)
        if may_be_there or separator not in (";", "\n"):
            self._folder = folder

    def _run_program(self, words: list[_Word], variables: dict[str, str]) -> None:
        """Look for git or a shell, behind whatever may only pass it on."""
        self._reading.may_have_made_folders = True
        command = [each.text for each in words]
        start = next((at for at, each in enumerate(command) if _program(each) in {"git", *_SHELLS}), None)
        if start is None or not _RUNS_NOTHING_HERE.isdisjoint(command[:start]):
            return
        wrappers, folder = command[:start], self._folder
        for flag, value in pairwise(wrappers):
            folder = joined(folder, value) if flag in ("-C", "--chdir") else folder
        if _program(command[start]) != "git":
            for at, flag in enumerate(command[start:], start + 1):
                if flag.lower() in ("-command", "/c"):
                    self._read_inner(" ".join(command[at:]), folder)
                elif re.fullmatch(r"-[a-z]*c[a-z]*", flag) and command[at:]:
                    self._read_inner(command[at], folder)
            return
        arguments = [each for word in words[start + 1 :] for each in self._expanded(word, folder)]
        if {"xargs", "parallel", "-exec", "-execdir"} & set(wrappers):
            arguments.append(UNKNOWN)
        if tree := variables.get("GIT_WORK_TREE"):
            arguments.insert(0, f"--work-tree={tree}")
        self._reading.calls.append(GitCall(folder, tuple(arguments)))

    def _expanded(self, word: _Word, folder: str) -> list[str]:
        if not word.may_expand or len(word.text) > 1000:
            return [word.text]
        if braces := re.fullmatch(r"([^{]*)\{([^{},]*,[^{}]*)\}([^{]*)", word.text):
            return [braces[1] + each + braces[3] for each in braces[2].split(",")]
        if "*" not in word.text or UNKNOWN in folder + word.text:
            return [word.text]
        import glob

        self._reading.count(200)
        return glob.glob(word.text, root_dir=folder) or [word.text]

    # Words

    def _word(self) -> _Word:
        parts, may_expand, is_quoted = [], False, False
        if self._source[self._at : self._at + 2].rstrip("/ ;&\n") == "~":
            parts, self._at = [self._variables["HOME"]], self._at + 1
        while found := (_QUOTED_PIECE if is_quoted else _PIECE).match(self._source, self._at):
            self._reading.count()
            self._at, piece = found.end(), found[0]
            if piece == '"':
                is_quoted = not is_quoted
            elif piece[0] in "$`":
                value = self._value(piece)
                self._reading.count(len(value) // 100)
                parts.append(value if is_quoted else _BREAK.join(value.split()))
            elif piece[0] == "\\":
                parts.append(self._escaped(piece, is_quoted))
            elif piece[0] == "'" and not is_quoted:
                parts.append(piece[1:].removesuffix("'"))
            else:
                may_expand = may_expand or (not is_quoted and ("*" in piece or "{" in piece))
                parts.append(piece)
        return _Word("".join(parts), may_expand)

    def _escaped(self, piece: str, is_quoted: bool) -> str:
        """On Windows a backslash parts folders."""
        if len(piece) > 1:
            return piece[1:].strip("\r\n")
        if is_quoted or os.sep == "\\":
            return piece
        self._at += 1
        return self._source[self._at - 1 : self._at]

    def _value(self, piece: str) -> str:
        """Return what a variable or a substitution stands for, and read the commands in the latter."""
        if piece == "`":
            end = self._source.find("`", self._at)
            if end < 0:
                return UNKNOWN
            inner, self._at = self._inner(self._source[self._at : end]), end + 1
            inner.read()
        elif piece.startswith("$("):
            inner = self._inner(self._source)
            inner._at, inner._is_a_substitution = self._at - (piece == "$(("), True
            inner.read()
            self._at = inner._at
        else:
            name = piece.strip("${}")
            return self._folder if name == "PWD" else self._variables.get(name, UNKNOWN)
        if inner._last_command == ["pwd"]:
            return inner._folder
        return _NEW_FOLDER if inner._last_command[:1] == ["mktemp"] else UNKNOWN
