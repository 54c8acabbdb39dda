"""What Windows tells of other processes."""

import ctypes
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_size_t, c_uint32, c_uint64, c_void_p
from typing import NamedTuple

assert sys.platform == "win32"

kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
_ntdll = ctypes.WinDLL("ntdll")
kernel32.OpenProcess.restype = c_void_p

_QUERY, _READ_MEMORY, _COPY_HANDLES, _WAIT = 0x1000, 0x10, 0x40, 0x100000
_PARAMETERS_IN_PEB = _STDIN_IN_PARAMETERS = 0x20  # on 64-bit Windows
_SAME_ACCESS = 2
_ACCESS_DENIED = 5
_FROM_1601_TO_1970 = 11_644_473_600


class WindowsProcess(NamedTuple):
    pid: int
    started: int
    """With the pid, this names one process for good."""
    parent: int
    program: str
    """In lower case, with no folder or ending."""

    @property
    def born(self) -> float:
        """In Unix seconds."""
        return self.started / 1e7 - _FROM_1601_TO_1970

    def age(self) -> float:
        return time.time() - self.born


@contextmanager
def _opened(pid: int, rights: int) -> Iterator[c_void_p]:
    handle = c_void_p(kernel32.OpenProcess(rights, False, pid))
    try:
        yield handle
    finally:
        if handle:
            kernel32.CloseHandle(handle)


def _basics(handle: c_void_p) -> tuple[int, int]:
    """The address of its PEB, and its parent's pid."""
    fields = (c_size_t * 6)()
    _ntdll.NtQueryInformationProcess(handle, 0, fields, ctypes.sizeof(fields), None)
    return fields[1], fields[5]


def describe(pid: int) -> WindowsProcess | None:
    """None if it has ended, or is not ours to look at."""
    with _opened(pid, _QUERY | _WAIT) as handle:
        started, other = c_uint64(), c_uint64()
        if not handle or kernel32.WaitForSingleObject(handle, 0) == 0:
            return None
        kernel32.GetProcessTimes(handle, byref(started), byref(other), byref(other), byref(other))
        path = ctypes.create_unicode_buffer(4096)
        kernel32.QueryFullProcessImageNameW(handle, 0, path, byref(c_uint32(len(path))))
        program = os.path.splitext(os.path.basename(path.value))[0].lower()
        return WindowsProcess(pid, started.value, _basics(handle)[1], program)


def is_denied(pid: int) -> bool:
    """Tell whether the process is there, and not ours to look at."""
    with _opened(pid, _QUERY | _WAIT) as handle:
        return not handle and ctypes.get_last_error() == _ACCESS_DENIED


def reads_console(pid: int) -> bool:
    """Whether its stdin is a console, and not a pipe or a file. If it will not say, it may be."""
    with _opened(pid, _QUERY | _READ_MEMORY | _COPY_HANDLES) as handle:
        pointer, copy = c_size_t(_basics(handle)[0]), c_void_p()
        for offset in (_PARAMETERS_IN_PEB, _STDIN_IN_PARAMETERS):
            if not kernel32.ReadProcessMemory(handle, c_void_p(pointer.value + offset), byref(pointer), 8, None):
                return True
        if not kernel32.DuplicateHandle(handle, pointer, c_void_p(-1), byref(copy), 0, False, _SAME_ACCESS):
            return bool(pointer.value)
    try:
        return bool(kernel32.GetConsoleMode(copy, byref(c_uint32())))
    finally:
        kernel32.CloseHandle(copy)
