"""Freeze the binary and print the benchmark table (Linux): [--write] or [PART...]. --write updates the docs."""

from workshop import BINARY, WORK, call, need, offline, python

from steps import agents, binary

HCOM = "hcom==0.7.31"


def run(arguments: list[str]) -> None:
    need(tmux="tmux", **{"nats-server": "nats-server"})
    binary.refresh()
    peer = WORK / "hcom"
    call(python(), "-m", "pip", "install", "--quiet", "--upgrade", "--target", peer, HCOM)
    measuring = (str(python()), "-m", "tests.benchmarks", str(BINARY), *arguments)
    call(*offline(), *measuring, env=agents.installed("pinned") | {"BENCH_HCOM": str(peer / "bin" / "hcom")})
