"""A stand-in for `select.kqueue` on Linux, over inotify. It exercises our kqueue code; only macOS proves it."""

import ctypes
import os
import select
import struct
from typing import NamedTuple

READ, VNODE = -1, -4
DELETE, WRITE, EXTEND, RENAME = 0x1, 0x2, 0x4, 0x20
CONSTANTS = {
    "KQ_FILTER_READ": READ,
    "KQ_FILTER_VNODE": VNODE,
    "KQ_EV_ADD": 0x1,
    "KQ_EV_CLEAR": 0x20,
    "KQ_NOTE_DELETE": DELETE,
    "KQ_NOTE_WRITE": WRITE,
    "KQ_NOTE_EXTEND": EXTEND,
    "KQ_NOTE_RENAME": RENAME,
}
_MODIFY, _ATTRIB, _ENTRIES, _MOVE_SELF = 0x2, 0x4, 0x40 | 0x80 | 0x100 | 0x200, 0x800


class Kevent(NamedTuple):
    ident: int
    filter: int = READ
    flags: int = 1
    fflags: int = 0


class Kqueue:
    def __init__(self):
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._inotify = self._checked(self._libc.inotify_init1(os.O_CLOEXEC))
        self._readers, self._vnodes = [], {}

    @staticmethod
    def _checked(result):
        if result < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return result

    def _add(self, change):
        if change.filter == READ:
            self._readers.append(change.ident)
            return
        path, mask = b"/proc/self/fd/%d" % change.ident, _MODIFY | _ATTRIB | _ENTRIES | _MOVE_SELF
        watch = self._checked(self._libc.inotify_add_watch(self._inotify, path, mask))
        self._vnodes[watch] = change, os.fstat(change.ident).st_ino

    def _notes(self):
        data, notes = os.read(self._inotify, 65536), {}
        while data:
            watch, mask, _, length = struct.unpack_from("iIII", data)
            data = data[16 + length :]
            if length:  # about a file in a folder: kqueue tells only of entries that come and go
                note = WRITE if mask & _ENTRIES else 0
            else:
                note = (WRITE if mask & _MODIFY else 0) | (RENAME if mask & _MOVE_SELF else 0)
            notes[watch] = notes.get(watch, 0) | note
        return notes

    def _vnode_events(self, notes):
        for watch, (change, inode) in list(self._vnodes.items()):
            try:
                found = os.fstat(change.ident)
            except OSError:
                found = None
            if found is None or found.st_ino != inode:  # closing a descriptor removes its events
                del self._vnodes[watch]
                self._libc.inotify_rm_watch(self._inotify, watch)
                continue
            note = notes.get(watch, 0)
            if found.st_nlink == 0:  # inotify is silent on this while the folder is open
                note |= DELETE
                del self._vnodes[watch]
            if note & change.fflags:
                yield change._replace(fflags=note & change.fflags)

    def control(self, changes, most, timeout=None):
        for change in changes or ():
            self._add(change)
        events = []
        while most and not events:
            ready = select.select([self._inotify, *self._readers], [], [], 0.1)[0]
            events = [Kevent(reader) for reader in self._readers if reader in ready]
            events += self._vnode_events(self._notes() if self._inotify in ready else {})
        return events

    def close(self):
        os.close(self._inotify)


def install(assign=setattr):
    for name, value in {"kqueue": Kqueue, "kevent": Kevent, **CONSTANTS}.items():
        assign(select, name, value)
