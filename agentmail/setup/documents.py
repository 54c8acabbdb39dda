"""Settings files, edited in place: all that is not ours stays as it was written, comments and layout too."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

from agentmail.system import files
from agentmail.text import decode

Path = tuple[str | int, ...]
_TOKEN = re.compile(r'(?P<gap>\s+|//[^\r\n]*|/\*.*?\*/)|"(?:[^"\\]|\\.)*"|[{}\[\]:,]|[^\s{}\[\]:,"/]+|.', re.DOTALL)
_LITERAL = re.compile(r"true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")


class Unparsable(ValueError):
    pass


class Document(Protocol):
    text: str

    def get(self, path: Path) -> Any:
        """Plain dicts and lists. None if nothing is there."""

    def put(self, path: Path, value: Any) -> None:
        """Replace or add a value in a container that exists. The index after a list's last adds to it."""

    def delete(self, path: Path) -> None: ...


def _dig(value: Any, path: Path) -> Any:
    for step in path:
        try:
            value = None if isinstance(value, str) else value[step]
        except (LookupError, TypeError):
            return None
    return value


def _line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


class _Node(NamedTuple):
    head: int
    """Where it starts, with its key."""
    start: int
    end: int
    value: Any
    children: "dict[str | int, _Node]"
    comma: int | None = None


class _Parser:
    """JSON with comments and trailing commas. No maintained library gives the places of its values."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = [token for token in _TOKEN.finditer(text) if not token["gap"]][::-1]

    def _refuse(self, at: int, what: str) -> Unparsable:
        return Unparsable(f"line {self._text.count(chr(10), 0, at) + 1}: {what}")

    def _next(self) -> re.Match[str]:
        if not self._tokens:
            raise self._refuse(len(self._text), "it ends too soon")
        return self._tokens.pop()

    def whole(self) -> _Node:
        node = self._value(self._next())
        if self._tokens:
            raise self._refuse(self._tokens[-1].start(), "something follows the last bracket")
        return node

    def _scalar(self, token: re.Match[str]) -> Any:
        try:
            if token[0][0] == '"' or _LITERAL.fullmatch(token[0]):
                return json.loads(token[0])
        except ValueError:
            pass
        raise self._refuse(token.start(), f"{token[0][:20]!r} is not JSON")

    def _value(self, first: re.Match[str]) -> _Node:
        if first[0] not in ("{", "["):
            return _Node(first.start(), first.start(), first.end(), self._scalar(first), {})
        closer, children = "}" if first[0] == "{" else "]", dict[str | int, _Node]()
        token = self._next()
        while token[0] != closer:
            key: str | int = len(children)
            head = token.start()
            if closer == "}":
                if not isinstance(key := self._scalar(token), str) or self._next()[0] != ":":
                    raise self._refuse(head, 'a "key": is expected')
                if key in children:
                    raise self._refuse(head, f"the key {key[:40]!r} is there twice")
                token = self._next()
            children[key] = self._value(token)._replace(head=head)
            if (token := self._next())[0] == ",":
                children[key], token = children[key]._replace(comma=token.start()), self._next()
            elif token[0] != closer:
                raise self._refuse(token.start(), f"a comma or {closer} is expected")
        values = {key: child.value for key, child in children.items()}
        return _Node(
            first.start(), first.start(), token.end(), values if closer == "}" else [*values.values()], children
        )


class Json:
    def __init__(self, text: str) -> None:
        self._newline = _line_end(text)
        if all(token["gap"] for token in _TOKEN.finditer(text)):
            text += ("" if text[-1:] in ("", "\n") else self._newline) + "{}" + self._newline
        self._read(text)
        if not isinstance(self._root.value, dict):
            raise Unparsable("it does not hold a JSON object")
        first = next(iter(self._root.children.values()), None)
        self._step = (first and self._indent(first.head)) or "  "

    def _read(self, text: str) -> None:
        try:
            self.text, self._root = text, _Parser(text).whole()
        except RecursionError:
            raise Unparsable("it is nested too deep") from None

    def _node(self, path: Path) -> _Node:
        node = self._root
        for step in path:
            node = node.children[step]
        return node

    def _margin(self, at: int) -> str:
        return self.text[self.text.rfind("\n", 0, at) + 1 : at]

    def _indent(self, at: int) -> str:
        margin = self._margin(at)
        return margin[: len(margin) - len(margin.lstrip(" \t"))]

    def _spelled(self, value: Any, indent: str | None) -> str:
        spelled = json.dumps(value, ensure_ascii=False, indent=None if indent is None else self._step)
        return spelled.replace("\n", self._newline + (indent or ""))

    def _splice(self, *cuts: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, new in reversed(cuts):
            text = text[:start] + new + text[end:]
        self._read(text)

    def get(self, path: Path) -> Any:
        return _dig(self._root.value, path)

    def put(self, path: Path, value: Any) -> None:
        parent, key = self._node(path[:-1]), path[-1]
        if old := parent.children.get(key):
            return self._splice((old.start, old.end, self._spelled(value, self._indent(old.head))))
        label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        last = next(reversed(parent.children.values()), None)
        # After any comment that follows the last value, which belongs to that value.
        at, outer = len(self.text[: parent.end - 1].rstrip()), self._indent(parent.start)
        if last is None:
            indent, closed = outer + self._step, "\n" in self.text[at : parent.end]
            new = self._newline + indent + label + self._spelled(value, indent)
            return self._splice((at, at, new if closed else new + self._newline + outer))
        if "\n" in self.text[parent.start : parent.end]:
            indent = self._indent(last.head)
            new = self._newline + indent + label + self._spelled(value, indent)
        else:
            new = " " + label + self._spelled(value, None)
        if last.comma is None:
            return self._splice((last.end, last.end, ","), (at, at, new))
        return self._splice((at, at, new + ","))

    def delete(self, path: Path) -> None:
        parent = self._node(path[:-1])
        node, siblings = parent.children[path[-1]], list(parent.children.values())
        start, end = len(self.text[: node.head].rstrip()), node.end if node.comma is None else node.comma + 1
        if "\n" in self.text[start : node.head] and not re.match(r"[ \t]*\r?\n", self.text[end:]):
            start = node.head  # what follows must not move up behind a comment
        cuts = [(start, end, "")]
        if node.comma is None and len(siblings) > 1 and (comma := siblings[-2].comma) is not None:
            cuts.insert(0, (comma, comma + 1, ""))
        elif not (self.text[parent.start + 1 : start] + self.text[end : parent.end - 1]).strip():
            cuts = [(parent.start + 1, parent.end - 1, "")]
        self._splice(*cuts)


class Toml:
    def __init__(self, text: str) -> None:
        self._read(text)

    def _read(self, text: str) -> None:
        import tomlkit
        from tomlkit.exceptions import TOMLKitError

        self._crlf = _line_end(text) == "\r\n" and text.count("\n") == text.count("\r\n")
        self.text = text
        try:
            self._root: Any = tomlkit.parse(text.replace("\r\n", "\n") if self._crlf else text)
            self._plain = self._root.unwrap()
        except (TOMLKitError, ValueError, RecursionError) as error:
            raise Unparsable(str(error)) from None

    def get(self, path: Path) -> Any:
        return _dig(self._plain, path)

    def _parent(self, path: Path) -> Any:
        parent = self._root
        for step in path[:-1]:
            parent = parent[step]
        return parent

    def _changed(self) -> None:
        """tomlkit can write a table under the wrong heading, so what it wrote is read back."""
        import tomllib

        text, self._plain = self._root.as_string(), self._root.unwrap()
        try:
            sound = json.dumps(tomllib.loads(text), sort_keys=True, default=str)
        except ValueError:
            sound = ""
        if sound != json.dumps(self._plain, sort_keys=True, default=str):
            raise Unparsable("its tables are laid out in a way that cannot be edited safely")
        self.text = text.replace("\n", "\r\n") if self._crlf else text

    def put(self, path: Path, value: Any) -> None:
        try:
            self._put(path, value)
        except Unparsable:  # among dotted keys there is no place for a heading
            if not isinstance(value, dict):
                raise
            import tomlkit

            self._read(self.text)
            (inline := tomlkit.inline_table()).update(value)
            self._put(path, inline)

    def _put(self, path: Path, value: Any) -> None:
        parent = self._parent(path)
        if isinstance(parent, list) and path[-1] == len(parent):
            parent.append(value)
        else:
            parent[path[-1]] = value
        self._changed()

    def delete(self, path: Path) -> None:
        del self._parent(path)[path[-1]]
        self._changed()


def reader(path: str) -> Callable[..., Any]:
    """Return a function that looks values up in a settings file. One that cannot be read holds none."""
    with suppress(OSError, ValueError):
        source = decode(files.read(os.path.realpath(path), 2**28))
        document = (Toml if path.endswith(".toml") else Json)(source)
        return lambda *keys: document.get(keys)
    return lambda *_: None


def why_not_json(data: bytes, *, comments: bool) -> str:
    """Say what a strict parser has against a file that `Json` can read. That is nothing if it is sound."""
    if not json.detect_encoding(data).startswith("utf-8"):
        return "it is not UTF-8"
    source = data.decode("utf-8-sig")
    previous = ""
    for token in _TOKEN.finditer(source):
        is_comment = bool(token["gap"]) and token[0][0] == "/"
        if (is_comment and not comments) or (previous == "," and token[0] in ("}", "]")):
            what = "a comment on" if is_comment else "a comma before the bracket on"
            return f"it has {what} line {source.count(chr(10), 0, token.start()) + 1}"
        previous = previous if token["gap"] else token[0]
    return ""
