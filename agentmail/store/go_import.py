"""Importing the Go program's mailboxes, `mailboxes/<name>.jsonl`.

The old binary may still run. It opens its file and then waits for an flock on it, so a file that we removed could
take a last message with it. We hold that same lock, and empty the file in place.
"""

import json
import os
from collections.abc import Iterator
from hashlib import sha256
from io import TextIOWrapper
from typing import Any, BinaryIO

from agentmail import text
from agentmail.errors import BadMessage
from agentmail.store import archive, message
from agentmail.store.mailbox import Mailbox
from agentmail.store.store import Store
from agentmail.system import files
from agentmail.system.clock import parse_time, rfc3339
from agentmail.system.lock import Lock

LARGEST = 2**28
_LINE_START = '{"id":'
_RENAMED = ("message", "read_flag", "created_at")


def import_file(store: Store, path: str) -> None:
    """Safe to repeat: a message that is already in its mailbox or the archive is passed over."""
    name = text.from_system(os.path.basename(path)).removesuffix(".jsonl")
    mailbox = Mailbox.of(store, name)
    with Lock(path, patience=2) as lock, open(lock.descriptor, "rb", closefd=False) as source:
        if not (size := os.fstat(lock.descriptor).st_size):
            return
        if size > LARGEST:
            raise files.Unfit(path, f"is over {LARGEST >> 20} MiB, and can be imported only in parts")
        copy = _keep_copy(store, mailbox.key, source)
        mailbox.make()
        damaged = _import_lines(mailbox, name, source)
        mailbox.sync()
        os.ftruncate(lock.descriptor, 0)
        files.sync(lock.descriptor)
    if damaged:
        store.warn(f"{damaged} damaged line(s) of {path} could not be imported; they are kept in {copy}")


def _keep_copy(store: Store, key: str, source: BinaryIO) -> str:
    digest = sha256()
    with store.staged(b"", durable=False) as staged:
        with open(staged, "wb") as copy:
            while chunk := source.read(2**20):
                digest.update(chunk)
                copy.write(chunk)
            copy.flush()
            files.sync(copy.fileno())
        folder = store.folder("imported", key, durable=True)
        files.replace(staged, path := os.path.join(folder, f"{digest.hexdigest()[:16]}.jsonl"))
    files.sync_folder(folder)
    return path


def _lines(source: BinaryIO) -> Iterator[str]:
    source.seek(0)
    encoding = json.detect_encoding(source.read(4))
    source.seek(0)
    reader = TextIOWrapper(source, encoding, errors="replace")
    try:
        while line := reader.readline(message.LARGEST_FILE):
            if line := line.strip():
                yield line
    finally:
        reader.detach()


def _parse(line: str) -> dict[str, Any] | None:
    try:
        fields = message.parse_json(line)
    except BadMessage:
        return None
    return fields if isinstance(fields, dict) and "message" in fields else None


def _records(source: BinaryIO) -> Iterator[dict[str, Any] | None]:
    """Each line's fields, or None for a damaged one."""
    for line in _lines(source):
        yield (fields := _parse(line))
        if fields is None and (start := line.rfind(_LINE_START)) > 0 and (rest := _parse(line[start:])):
            yield rest  # appended to a line that a crash had cut short


def _import_lines(mailbox: Mailbox, name: str, source: BinaryIO) -> int:
    """Returns the number of damaged lines."""
    store, damaged, milliseconds = mailbox.store, 0, 0
    modified = os.fstat(source.fileno()).st_mtime
    unread, met = {message.id_in_name(file) for file in mailbox.files()}, set[str]()
    for number, fields in enumerate(_records(source)):
        if fields is None:
            damaged += 1
            continue
        if not message.is_id(fields.get("id")) or fields["id"] in met:
            fields["id"] = message.derived_id(f"{mailbox.key}/{number}/{modified}/{fields}")
        met.add(message_id := fields["id"])
        created = parse_time(fields.get("created_at"))
        # The order of the lines wins over their times, and no time may put old mail behind new.
        milliseconds = max(milliseconds, int(min(created or milliseconds / 1000 or modified, modified) * 1000))
        receipt = archive.receipt(store, message_id)
        if message_id in unread or (receipt and receipt.mailbox == mailbox.key):
            continue
        envelope = {"from": "unknown", "to": name} | {key: fields[key] for key in fields if key not in _RENAMED}
        envelope["timestamp"] = fields["created_at"] if created else rfc3339(milliseconds / 1000)
        envelope["payload"] = fields["message"]
        file = f"{milliseconds:013d}-0-{number:09d}-{message_id}.json"
        was_read = fields.get("read_flag") is True
        with store.staged(message.dump(envelope), durable=not was_read) as staged:
            if was_read:
                archive.keep_imported(store, staged, mailbox.key, file, message_id, milliseconds / 1000)
            else:
                mailbox.move_in(staged, file)
    return damaged
