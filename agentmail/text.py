"""Bytes to text and back, and text made safe to show."""

import json
import os

_CONTROLS = [*range(0x20), *range(0x7F, 0xA0)]
_SEPARATORS_AND_OVERRIDES = [*range(0x2028, 0x202F), *range(0x2066, 0x206A)]
_SPELLED = {code: f"\\x{code:02x}" for code in _CONTROLS} | {
    code: f"\\u{code:04x}" for code in _SEPARATORS_AND_OVERRIDES
}
_SPELLED_BUT_LAYOUT = {code: spelling for code, spelling in _SPELLED.items() if chr(code) not in "\n\t"}
_JSON_ESCAPES = {code: f"\\u{code:04x}" for code in _SPELLED if code >= 0x7F}
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


def decode(data: bytes, errors: str = "strict") -> str:
    """Read UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    return data.decode(json.detect_encoding(data), errors)


def encode(text: str) -> bytes:
    """UTF-8. A lone surrogate is spelled out, which inside a JSON string is its own escape."""
    return text.encode("utf-8", "backslashreplace")


def from_system(value: str) -> str:
    """An argument or a variable, read as UTF-8 if it is that, whatever the locale claims."""
    try:
        return value if value.isascii() else os.fsencode(value).decode()
    except UnicodeError:
        return value


def visible(text: str) -> str:
    """Spell out what would steer a terminal; keep line ends and tabs."""
    return text.replace("\r\n", "\n").translate(_SPELLED_BUT_LAYOUT)


def one_line(text: str) -> str:
    """Spell out what would steer a terminal or start a new line."""
    return text.translate(_SPELLED)


def json_line(value: object) -> str:
    """JSON that is one line to every line splitter, and inert on a terminal."""
    line = _ENCODER.encode(value)
    return line if line.isprintable() else line.translate(_JSON_ESCAPES)
