"""Stdin as lines, as they arrive."""

import codecs
import json
import sys
from collections.abc import Iterator

from agentmail.system import streams

TOO_LONG = "\0"
"""Stands for a line over the limit, as soon as it has passed that. The rest of it is dropped unread."""


def arriving(longest: int) -> Iterator[list[str]]:
    """Each time, all the whole lines that have come. Bytes that are not text come as lone surrogates."""
    if sys.stdin is None:
        return
    chunk = streams.read_some(sys.stdin)
    encoding = json.detect_encoding(chunk)
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    rest, overflowed = "", False
    while True:
        *lines, tail = (decoder.decode(chunk) if chunk else decoder.decode(b"", True) + "\n").split("\n")
        if lines:
            lines[0] = rest + lines[0]
            whole = lines[1:] if overflowed else lines
            rest, overflowed = "", False
            yield [line.strip() for line in whole]
        if not chunk:
            return
        rest += "" if overflowed else tail
        if len(rest) > longest:
            rest, overflowed = "", True
            yield [TOO_LONG]
        chunk = streams.read_some(sys.stdin)
