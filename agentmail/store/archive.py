"""Mail that has left its mailbox, filed by the second it was sent, with a receipt under its id.

Neither the newest messages nor the one with a given id cost more to find as the archive grows.
"""

import os
import time
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from agentmail.errors import BadMessage
from agentmail.store import message
from agentmail.store.store import Store
from agentmail.system import files, typed
from agentmail.system.clock import parse_time, rfc3339

_GLANCE = 65536

Holding = Callable[[bytes], bool]
"""Tells from a file's bytes whether its message may be one that is wanted."""


class Receipt(NamedTuple):
    state: str
    at: str
    mailbox: str
    file: str
    """The message's path below `archive/`."""


def _receipt_name(message_id: str) -> str:
    return message_id.encode().hex()  # ids differ in case, and some disks do not


def _place(file: str, message_id: str, at: float) -> tuple[str, str, str]:
    sent = message.stamp(file) or int(at * 1000)
    hour, second = time.strftime("%Y-%m-%dT%H %M%S", time.gmtime(sent // 1000)).split()
    return hour, second, file if message.id_in_name(file) == message_id else f"{sent:013d}-0-000000-{message_id}.json"


def keep_imported(store: Store, source: str, mailbox: str, file: str, message_id: str, at: float) -> None:
    """File mail that was read elsewhere, in place of what an interrupted import filed."""
    hour, second, name = _place(file, message_id, at)
    files.remove(os.path.join(store.folder("archive", hour, second), name))
    keep(store, source, mailbox, file, message_id, "read", at)


def keep(store: Store, source: str, mailbox: str, file: str, message_id: str, state: str, at: float) -> None:
    """File a message and write its receipt. Repeating this after a crash files it once."""
    hour, second, name = _place(file, message_id, at)
    while True:
        try:
            filed = files.link_as_new(source, os.path.join(store.folder("archive", hour, second), name))
            break
        except FileNotFoundError:  # `cleanup` may have removed a folder, empty until now
            if not store.has(source):
                raise
    receipt = Receipt(state, rfc3339(at), mailbox, f"{hour}/{second}/{os.path.basename(filed)}")
    path = os.path.join(store.folder("receipts"), _receipt_name(message_id))
    files.write(path, typed.dump(receipt), how=os.O_TRUNC, durable=False)


def receipt(store: Store, message_id: str) -> Receipt | None:
    try:
        return typed.decode(Receipt, files.read(store.path("receipts", _receipt_name(message_id)), 4096))
    except (FileNotFoundError, files.Unfit):
        return None


def id_of(path: str) -> str | None:
    stem = os.path.basename(path).removesuffix(".json").partition("~")[0]
    return message.id_in_name(stem + ".json")


def path_of(store: Store, message_id: str) -> str | None:
    found = receipt(store, message_id)
    parts = found.file.split("/") if found else []
    if len(parts) != 3 or id_of(parts[2]) != message_id or not all(p[:1].isdigit() and "\\" not in p for p in parts):
        return None
    return store.path("archive", *parts)


def forget(store: Store, message_id: str) -> None:
    """Remove a message and then its receipt, so that it can be delivered anew."""
    if path := path_of(store, message_id):
        files.remove(path)
    files.remove(store.path("receipts", _receipt_name(message_id)))


def read(path: str) -> message.Envelope | None:
    """None if `cleanup` has taken it, or a power cut has left it damaged."""
    try:
        data = files.read(path, message.LARGEST_FILE)
        return message.parse(data, "unknown", os.path.basename(path)) | {"id": id_of(path) or ""}
    except (FileNotFoundError, files.Unfit, BadMessage):
        return None


def _seconds(store: Store, *, reverse: bool = True) -> Iterator[str]:
    for hour in sorted(files.names_in(store.path("archive")), reverse=reverse):
        if hour[:4].isdigit() and hour[10:11] == "T":
            for second in sorted(files.names_in(store.path("archive", hour)), reverse=reverse):
                if second.isdigit():
                    yield store.path("archive", hour, second)


def _paths(store: Store, holding: Holding | None, *, reverse: bool) -> Iterator[str]:
    for folder in _seconds(store, reverse=reverse):
        for file in sorted(files.names_in(folder), reverse=reverse):
            path = folder + os.sep + file
            if (holding is None or _may_hold(path, holding)) and id_of(file):
                yield path


def _may_hold(path: str, holding: Holding) -> bool:
    start = files.start_of(path, _GLANCE)
    return len(start) == _GLANCE or holding(start)


def newest_first(store: Store, holding: Holding | None = None) -> Iterator[str]:
    """Yield the path of every archived message, less those whose bytes `holding` rules out."""
    return _paths(store, holding, reverse=True)


def oldest_first(store: Store, holding: Holding | None = None) -> Iterator[str]:
    return _paths(store, holding, reverse=False)


def remove_before(store: Store, cutoff: float, *, dry_run: bool, but: Container[str] = ()) -> int:
    """Remove what left its mailbox at or before `cutoff`, except the ids in `but`, and say how many that is."""
    count = 0
    receipts = store.path("receipts", "") if files.is_folder(store.path("receipts")) else None
    for folder in _seconds(store):
        for file in files.names_in(folder):
            message_id = id_of(file)
            if message_id is None or message_id in but:
                continue
            its_receipt = receipts and receipts + _receipt_name(message_id)
            if _settled_at(its_receipt, file) > cutoff:
                continue
            count += 1
            if not dry_run:
                if its_receipt:
                    files.remove(its_receipt)
                files.remove(folder + os.sep + file)
        if not dry_run and files.remove_if_empty(folder):
            files.remove_if_empty(os.path.dirname(folder))
    return count


def _settled_at(receipt_path: str | None, file: str) -> float:
    """With no receipt, the time of sending has to do."""
    found = typed.decode(Receipt, files.start_of(receipt_path, 4096)) if receipt_path else None
    return (found and parse_time(found.at)) or (message.stamp(file) or 0) / 1000
