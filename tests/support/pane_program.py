"""pane_program.py FOLDER: sits at a prompt, notes each line, and does what the folder's files ask."""

import itertools
import json
import os
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

folder = Path(sys.argv[1])


def run(command, stdin, env, hidden):
    flags = subprocess.CREATE_NO_WINDOW if hidden and sys.platform == "win32" else 0
    done = subprocess.run(command, input=stdin.encode(), capture_output=True, env=os.environ | env, creationflags=flags)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def pid():
    return os.getpid()


def show(text):
    print(text, end="", flush=True)


def console(source):
    """The value of Python source, with this console at hand."""
    sys.path.append(str(Path(__file__).parent.parent.parent))
    from agentmail.system import windows_console

    return eval(source, vars(windows_console) | {"subprocess": subprocess})


def await_request(number):
    while folder.exists():
        with suppress(FileNotFoundError, PermissionError):  # Windows refuses a file until its rename has ended
            return json.loads((folder / f"{number}.request").read_text())
        time.sleep(0.02)
    os._exit(0)


def serve():
    for number in itertools.count(1):
        action, *arguments = await_request(number)
        leaving = action == "leave"
        (staged := folder / "answer").write_text(json.dumps(None if leaving else globals()[action](*arguments)))
        staged.rename(folder / f"{number}.answer")
        if leaving:
            os._exit(0)


def tell_why(failure):
    (folder / "failure").write_text("".join(traceback.format_exception(failure.exc_value)))


threading.excepthook = tell_why
threading.Thread(target=serve, daemon=True).start()
show("agent> ")
(folder / "started").touch()
for line in sys.stdin:
    with open(folder / "lines", "ab") as lines:
        lines.write(json.dumps(line.rstrip("\r\n")).encode() + b"\n")
    show("agent> ")
