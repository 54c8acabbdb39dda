"""Runs commands with one of their file operations sabotaged. It forks for each, which is quicker than starting anew.

Reads a JSON line for each run: argv, env, which operation (counted from 0), and how. Writes one with the result.
Its arguments, if it has any, name the operations that count.
"""

import errno
import json
import os
import sys
import tempfile

import portalocker  # noqa: F401
import typer

from agentmail.cli import app, main
from agentmail.mail import retries  # noqa: F401
from agentmail.store import go_import  # noqa: F401

# All is loaded and built once, before the forks.
BUILT = app.build()
COMMAND = typer.main.get_command(BUILT)
app.build, typer.main.get_command = lambda *_: BUILT, lambda _: COMMAND

OPERATIONS = "open write fsync link unlink replace rename mkdir rmdir ftruncate utime chmod listdir scandir lstat"


def sabotage(position, how, report):
    count, write = -1, os.write

    def wrap(name, real):
        def operation(*arguments, **options):
            nonlocal count
            if name == "write" and arguments[0] == 2:
                return real(*arguments)
            count += 1
            if count != position:
                return real(*arguments, **options)
            write(report, f"{name}{arguments[:1]}".encode())
            if how.startswith("E"):
                raise OSError(getattr(errno, how), os.strerror(getattr(errno, how)))
            try:
                if how == "stop after":
                    real(*arguments, **options)
            finally:
                os._exit(137)

        return operation

    for name in sys.argv[1:] or OPERATIONS.split():
        setattr(os, name, wrap(name, getattr(os, name)))


def run(argv, env, position, how):
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err, tempfile.TemporaryFile() as hit:
        if (child := os.fork()) == 0:
            os.dup2(out.fileno(), 1)
            os.dup2(err.fileno(), 2)
            os.environ.clear()
            os.environ.update(env)
            sabotage(position, how, hit.fileno())
            os._exit(main.run(argv))
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return [code, *(os.pread(file.fileno(), 2**20, 0).decode() for file in (out, err, hit))]


for request in sys.stdin:
    print(json.dumps(run(*json.loads(request))), flush=True)
