"""From arguments to an exit code. Every error leaves here as one line."""

import errno
import os
import sys

from agentmail import terminals, text
from agentmail.cli import arguments, fast, output, table
from agentmail.errors import AgentmailError, explain
from agentmail.system import interrupts, lock, streams


def _explain_to_caller(error: OSError) -> str:
    """Under an agent CLI, a read-only disk is most likely its sandbox."""
    if error.errno == errno.EROFS:
        from agentmail import clis

        for adapter in clis.every():
            if adapter.read_only_advice and os.environ.get(adapter.signs.mark):
                return f"{error.strerror}; {adapter.read_only_advice}"
    return explain(error)


def run(argv: list[str]) -> int:
    try:
        if (code := terminals.serve_as_helper(argv)) is not None:
            return code
        argv = arguments.normalise([text.from_system(argument) for argument in argv])
        if "_AGENTMAIL_COMPLETE" not in os.environ and (options := fast.parse(argv)) is not None:
            return table.function(argv[0])(**options) or 0
        from agentmail.cli import app

        return app.run(argv)
    except KeyboardInterrupt:
        return interrupts.EXIT_CODE
    except AgentmailError as error:
        output.tell(f"error: {error}")
        return error.exit_code
    except OSError as error:
        output.tell(f"error: {_explain_to_caller(error)}")
        return 1
    except MemoryError:
        output.tell("error: out of memory; give it less input, or raise the limit with `ulimit -v`")
        return 1
    except Exception as error:
        if os.environ.get("AGENTMAIL_DEBUG"):
            raise
        output.tell(f"error: a fault in agentmail ({explain(error)}); AGENTMAIL_DEBUG=1 shows where")
        return 1


def main() -> None:
    interrupts.take_over(tidy_up=sys.argv[1:2] != ["mcp"])  # the MCP server's reader of stdin cannot be made to end
    lock.skip_package_import()
    streams.use_utf8()
    sys.exit(run(sys.argv[1:]))
