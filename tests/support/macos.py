"""macOS's traits, for a Python on Linux. `build/tasks.py rehearse macos` has every Python run `install` at its start.

agentmail and its tests are told that this is macOS, and find kqueue and no /proc. Libraries still see Linux, and
psutil, `ps` and tmux read /proc in place of macOS's system calls.
"""

import errno
import fcntl
import os
import runpy
import selectors  # noqa: F401 - imported first, asyncio keeps to epoll; the stand-in serves only for watching files
import sys
from importlib.machinery import PathFinder, SourceFileLoader
from types import ModuleType

_F_FULLFSYNC = 51  # Linux refuses it, as some of macOS's file systems do


def _is_ours(frame):
    return frame.f_globals.get("__name__", "").partition(".")[0] in ("agentmail", "tests")


class _System(ModuleType):
    def __new__(cls, *arguments):
        return ModuleType(*arguments)  # importlib makes every module with `type(sys)`

    @property
    def platform(self):
        return "darwin" if _is_ours(sys._getframe(1)) else "linux"


def _refuse_proc(path, caller):
    """Raise if our own code asks for /proc, directly or through pathlib."""
    if not isinstance(path, str | os.PathLike) or not f"{os.fspath(path)}/".startswith("/proc/"):
        return
    while caller.f_globals.get("__name__", "").startswith("pathlib"):
        caller = caller.f_back
    if _is_ours(caller):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)


def _audit(event, arguments):
    if event in ("open", "os.listdir", "os.scandir") and sys._getframe().f_back:
        _refuse_proc(arguments[0], sys._getframe(1))


def _readlink(path, *, dir_fd=None, real=os.readlink):
    _refuse_proc(path, sys._getframe(1))
    return real(path, dir_fd=dir_fd)


class _Psutil(SourceFileLoader):
    """Linux's steady start time counts from the boot. macOS's is a date, like its public one."""

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name != "psutil._pslinux":
            return None
        spec = PathFinder.find_spec(name, path)
        spec.loader = cls(name, spec.origin)
        return spec

    def exec_module(self, module):
        super().exec_module(module)
        since_boot, booted = module.Process.create_time, module.boot_time()

        def create_time(process, monotonic=False):
            return since_boot(process, monotonic) + (booted if monotonic else 0)

        module.Process.create_time = create_time


def install():
    runpy.run_path(os.path.join(os.path.dirname(__file__), "kqueue.py"))["install"]()
    sys.__class__ = _System
    sys.meta_path.insert(0, _Psutil)
    sys.addaudithook(_audit)
    os.readlink = _readlink
    fcntl.F_FULLFSYNC = _F_FULLFSYNC
