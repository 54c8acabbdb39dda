"""Run `agentmail demo` from this checkout, or with --binary from a newly frozen file."""

from workshop import BINARY, WINDOWS, call, need, python

from steps import binary


def run(arguments: list[str]) -> None:
    if not WINDOWS:
        need(tmux="tmux")
    if arguments == ["--binary"]:
        binary.run([])
        call(BINARY, "demo")
    else:
        call(python(), "-m", "agentmail", "demo", *arguments)
