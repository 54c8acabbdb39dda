"""Starting other programs, and this one again."""

import os
import select
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from agentmail.errors import AgentmailError, CannotRun, NoSuchCommand, explain

if TYPE_CHECKING:
    import subprocess

HAS_CONSOLES = sys.platform == "win32"
HIDDEN_CONSOLE = 0x08000000  # CREATE_NO_WINDOW
NEW_CONSOLE = 0x10  # CREATE_NEW_CONSOLE


class Finished(NamedTuple):
    code: int
    out: bytes
    err: bytes


def environment() -> dict[str, str]:
    """Our environment as it was before PyInstaller added to it."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("_PYI_", "PYINSTALLER_"))}
    # The launcher has put this back already; a onefile without one has not.
    if getattr(sys, "frozen", False) and not hasattr(sys, "agentmail_installed") and sys.platform == "linux":
        variables.pop("LD_LIBRARY_PATH", None)
        if (original := variables.pop("LD_LIBRARY_PATH_ORIG", None)) is not None:
            variables["LD_LIBRARY_PATH"] = original
    return variables


def own_command() -> list[str]:
    """The command that runs this very version now. `-P` keeps a repository's own `agentmail/` off the import path."""
    return [sys.executable] if getattr(sys, "frozen", False) else [sys.executable, "-P", "-m", "agentmail"]


def installed_command() -> list[str]:
    """The command to write into settings: it outlasts an upgrade and an emptied cache.

    In the binary that is the file as the user placed it, which the launcher tells us. `own_command` is in the cache.
    """
    installed: str = getattr(sys, "agentmail_installed", "")
    return [installed] if installed else own_command()


def git_outside(root: str) -> str:
    """Find git on the PATH, but never in this checkout or by a relative entry."""
    for folder in os.get_exec_path():
        path = os.path.join(folder, "git.exe" if sys.platform == "win32" else "git")
        is_there = os.path.isabs(folder) and os.access(path, os.X_OK)
        if is_there and not os.path.join(os.path.realpath(folder), "").startswith(os.path.join(root, "")):
            return path
    raise AgentmailError("git is not on the PATH")


def check_command(program: str) -> str:
    """Return the program's file, or raise with the exit code that a shell gives."""
    import shutil

    if found := shutil.which(program):
        return found
    if os.path.dirname(program) and os.path.exists(program):
        raise CannotRun(f"cannot run {program}: it is not an executable file")
    raise NoSuchCommand(f"cannot run {program}: there is no such command")


if sys.platform == "win32":

    def become(command: list[str], variables: Mapping[str, str]) -> int:
        """Leave the console to a program, and return its exit code. Windows has no exec."""
        import signal
        import subprocess

        for number in (signal.SIGINT, signal.SIGBREAK):  # the program gets these too, and decides
            signal.signal(number, lambda *_: None)
        try:
            return subprocess.call([check_command(command[0]), *command[1:]], env=variables)
        except OSError as error:
            raise CannotRun(f"cannot run {command[0]}: {explain(error)}") from None

    def run(command: list[str], timeout: float, variables: Mapping[str, str] | None = None) -> Finished:
        """Run a program to its end, or kill it and raise TimeoutError."""
        import subprocess

        try:
            done = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=timeout,
                env=variables or environment(),
                creationflags=subprocess.CREATE_NO_WINDOW,
            )
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        return Finished(done.returncode, done.stdout, done.stderr)

    def assistant(arguments: list[str]) -> "subprocess.Popen[bytes]":
        """Start this program again, with no window, to be talked to through its stdin and stdout."""
        import subprocess

        return subprocess.Popen(
            [*own_command(), *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment(),
            creationflags=subprocess.CREATE_NO_WINDOW,
        )

else:

    def become(command: list[str], variables: Mapping[str, str]) -> int:
        """Replace this process with a program. If that fails, say why and return a shell's exit code for it."""
        import signal

        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the program would inherit that
            signal.signal(number, signal.SIG_DFL)
        try:
            os.execvpe(command[0], command, variables)
        except OSError as error:
            os.write(2, os.fsencode(f"error: cannot run {command[0]}: {error.strerror}\n"))
        return CannotRun.exit_code

    def run(command: list[str], timeout: float, variables: Mapping[str, str] | None = None) -> Finished:
        """The same, without `subprocess`, which takes longer to import than tmux takes to answer."""
        child, pipes = _spawn(command, variables or environment())
        try:
            out, err = _drain(pipes, time.monotonic() + timeout)
        except BaseException:
            os.kill(child, 9)
            raise
        finally:
            for pipe in pipes:
                os.close(pipe)
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return Finished(code, out, err)

    def _spawn(command: list[str], variables: Mapping[str, str]) -> tuple[int, list[int]]:
        (out, out_end), (err, err_end) = os.pipe(), os.pipe()
        actions = [
            (os.POSIX_SPAWN_DUP2, out_end, 1),
            (os.POSIX_SPAWN_DUP2, err_end, 2),
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        ]
        try:
            return os.posix_spawnp(command[0], command, variables, file_actions=actions), [out, err]
        except BaseException:
            os.close(out)
            os.close(err)
            raise
        finally:
            os.close(out_end)
            os.close(err_end)

    def _drain(pipes: list[int], deadline: float) -> list[bytes]:
        output, poller, open_pipes = {pipe: bytearray() for pipe in pipes}, select.poll(), len(pipes)
        for pipe in pipes:
            poller.register(pipe, select.POLLIN)
        while open_pipes:
            if not (ready := poller.poll(max(0, deadline - time.monotonic()) * 1000)):
                raise TimeoutError
            for pipe, _ in ready:
                chunk = os.read(pipe, 65536)
                output[pipe] += chunk
                if not chunk:
                    poller.unregister(pipe)
                    open_pipes -= 1
        return list(map(bytes, output.values()))


def detach(
    arguments: list[str],
    *,
    folder: str | None = None,
    variables: dict[str, str] | None = None,
) -> "subprocess.Popen[bytes]":
    """Start this program again, to outlive us and our terminal. Its output comes through a pipe of its own."""
    import subprocess

    def start(flags: int) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [*own_command(), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=folder,
            env=environment() | (variables or {}),
            start_new_session=True,
            creationflags=flags,
        )

    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        # An agent's CLI may put its hooks in a job that it ends with them. Not every job lets a process leave.
        with suppress(PermissionError):
            return start(flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
    return start(flags)
