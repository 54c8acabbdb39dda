"""The Windows console that this process is attached to. A process has at most one at a time."""

import ctypes
import os
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_uint32, c_void_p
from typing import NamedTuple

from agentmail.system import windows_processes

assert sys.platform == "win32"

kernel32 = windows_processes.kernel32
kernel32.CreateFileW.restype = kernel32.GetStdHandle.restype = kernel32.GetConsoleWindow.restype = c_void_p

_READ_AND_WRITE, _SHARED, _EXISTING = c_uint32(0xC0000000), 3, 3
_LINE_INPUT, _ECHO, _ESCAPES_AS_INPUT = 0x2, 0x4, 0x200
_KEY = struct.Struct("<HxxIHHHHI")  # INPUT_RECORD: kind, down, repeats, key, scan code, character, modifiers
_KEY_EVENT, _SHIFT = 1, 0x10
_KEYS = {"\r": (0x0D, 0x1C), " ": (0x20, 0x39)}  # some programs know these by key and scan code alone


class View(NamedTuple):
    """The part of the screen that is in the window."""

    cells: list[list[tuple[int, int]]]
    """A UTF-16 unit and its attributes, for each column of each row."""
    cursor_x: int
    cursor_y: int
    cursor_visible: bool
    held: bool
    """The person is selecting text, or has scrolled away from the cursor."""
    title: str


def _checked(result: int) -> None:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())


@contextmanager
def _opened(name: str) -> Iterator[c_void_p]:
    handle = c_void_p(kernel32.CreateFileW(name, _READ_AND_WRITE, _SHARED, None, _EXISTING, 0, None))
    _checked(handle.value != c_void_p(-1).value)
    try:
        yield handle
    finally:
        kernel32.CloseHandle(handle)


def leave() -> None:
    kernel32.FreeConsole()


def attach(pid: int) -> None:
    """Leave our console for that of another process."""
    leave()
    _checked(kernel32.AttachConsole(pid))
    kernel32.SetConsoleCtrlHandler(None, True)  # the person's Ctrl-C is not meant for us


def heed_ctrl_c() -> None:
    kernel32.SetConsoleCtrlHandler(None, False)


def members() -> list[windows_processes.WindowsProcess]:
    """The processes that are attached, oldest first."""
    pids = (c_uint32 * 1024)()
    found = filter(None, map(windows_processes.describe, pids[: kernel32.GetConsoleProcessList(pids, len(pids))]))
    return sorted(found, key=lambda process: (process.started, process.pid == os.getpid()))


def is_a_standard_stream() -> bool:
    handles = (c_void_p(kernel32.GetStdHandle(number)) for number in (-10, -11, -12))
    return any(kernel32.GetConsoleMode(handle, byref(c_uint32())) for handle in handles)


def is_shown() -> bool:
    """A console with no window, on which nothing was ever written, was made only to hide a child process."""
    if kernel32.GetConsoleWindow():
        return True
    try:
        return any(unit != 0x20 for row in view().cells for unit, _ in row)
    except OSError:
        return False


def view() -> View:
    with _opened("CONOUT$") as screen:
        facts, cursor, selection = (ctypes.c_short * 11)(), (c_uint32 * 2)(), (c_uint32 * 4)()
        _checked(kernel32.GetConsoleScreenBufferInfo(screen, facts))
        _checked(kernel32.GetConsoleCursorInfo(screen, cursor))
        width, _, x, y, _, _, top, _, bottom, *_ = facts
        scrolled, height = not top <= y <= bottom, bottom - top + 1
        top = max(0, y - height + 1) if scrolled else top
        cells = []
        for row in range(top, top + height):
            read, region = (ctypes.c_uint16 * (2 * width))(), (ctypes.c_short * 4)(0, row, width - 1, row)
            _checked(kernel32.ReadConsoleOutputW(screen, read, 1 << 16 | width, 0, region))
            cells.append(list(zip(read[::2], read[1::2], strict=True)))
    ask = getattr(kernel32, "GetConsoleSelectionInfo", None)
    selecting = bool(ask and ask(selection) and selection[0])
    title = ctypes.create_unicode_buffer(1024)
    kernel32.GetConsoleTitleW(title, len(title))
    return View(cells, x, y - top, bool(cursor[1]), scrolled or selecting, title.value)


def _input_mode() -> int:
    with _opened("CONIN$") as keyboard:
        _checked(kernel32.GetConsoleMode(keyboard, byref(mode := c_uint32())))
    return mode.value


def reads_lines() -> bool:
    return bool(_input_mode() & _LINE_INPUT)


def echoes() -> bool:
    return bool(_input_mode() & _ECHO)


def reads_escapes() -> bool:
    """Whether the program takes its input as a Unix terminal would send it."""
    return _input_mode() & (_LINE_INPUT | _ESCAPES_AS_INPUT) == _ESCAPES_AS_INPUT


def has_unread_keys() -> bool:
    records, count = ctypes.create_string_buffer(_KEY.size * 256), c_uint32()
    with _opened("CONIN$") as keyboard:
        _checked(kernel32.PeekConsoleInputW(keyboard, records, 256, byref(count)))
    waiting = _KEY.iter_unpack(records.raw[: _KEY.size * count.value])
    return any(kind == _KEY_EVENT and down and character for kind, down, _, _, _, character, _ in waiting)


def feed(text: str) -> None:
    """Put ASCII text into the input, all in one write."""
    records = b"".join(
        _KEY.pack(_KEY_EVENT, down, 1, *_KEYS.get(letter, (0, 0)), ord(letter), _SHIFT * letter.isupper())
        for letter in text
        for down in (True, False)
    )
    with _opened("CONIN$") as keyboard:
        _checked(kernel32.WriteConsoleInputW(keyboard, records, 2 * len(text), byref(c_uint32())))


def show(text: str) -> None:
    with _opened("CONOUT$") as screen:
        _checked(kernel32.WriteConsoleW(screen, text, len(text), byref(c_uint32()), None))


def set_title(title: str) -> None:
    _checked(kernel32.SetConsoleTitleW(title))
