"""What can go wrong. Each error reads as one line and carries its exit code."""

import errno


class AgentmailError(Exception):
    """A failure whose text names the cause and the next step."""

    exit_code = 1


class BadMessage(AgentmailError):
    """The content cannot be mail: it is empty, too large, too deep, or not text."""


class RecipientNotFound(AgentmailError):
    """Nobody of that name can be written to."""


class Reserved(AgentmailError):
    """Another agent has reserved some of those files."""


class NoName(AgentmailError):
    """There is no name to act under."""

    exit_code = 2


class AlreadyRunning(AgentmailError):
    """This store has a mailman."""

    exit_code = 2


class TimedOut(AgentmailError):
    """A wait ended with nothing."""

    exit_code = 3


class Aborted(AgentmailError):
    """The team was aborted."""

    exit_code = 4


class CannotRun(AgentmailError):
    """The program that `run` was given cannot be started."""

    exit_code = 126


class NoSuchCommand(CannotRun):
    """The program that `run` was given is not there."""

    exit_code = 127


_NEXT_STEPS = {
    errno.ENOSPC: "free some disk space and try again",
    errno.EDQUOT: "free some disk space and try again",
    errno.EROFS: "make the disk writable, or set AGENTMAIL_DIR to a folder that is",
    errno.EACCES: "check its owner and permissions",
    errno.EPERM: "check its owner and permissions",
    errno.EIO: "check the disk and try again",
    errno.EMFILE: "raise the limit with `ulimit -n`",
}


def explain(error: BaseException) -> str:
    """The error as one line for a person."""
    if isinstance(error, OSError) and error.strerror:
        path = error.filename2 or error.filename
        cause = f"{path}: {error.strerror}" if isinstance(path, str) else error.strerror
        step = _NEXT_STEPS.get(error.errno or 0)
        return f"{cause}; {step}" if step else cause
    return str(error) if isinstance(error, AgentmailError) else f"{type(error).__name__}: {error}"
