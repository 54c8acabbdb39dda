"""Run a project task: python build/tasks.py TASK [ARGUMENTS]

Each task is a file in build/steps/, needs only the standard library, and sets up whatever else it uses.
"""

import importlib
import subprocess
import sys
from pathlib import Path

STEPS = sorted(path.stem for path in (Path(__file__).parent / "steps").glob("[a-z]*.py"))


def main(arguments: "list[str]") -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this is the message for an older Python
        sys.exit("error: agentmail needs Python 3.11 or later")
    if not arguments or arguments[0] not in STEPS:
        print(__doc__)
        for name in STEPS:
            print(f"  {name:<10}{(importlib.import_module(f'steps.{name}').__doc__ or '').splitlines()[0]}")
        return int(arguments[:1] not in (["-h"], ["--help"]))
    try:
        importlib.import_module(f"steps.{arguments[0]}").run(arguments[1:])
    except subprocess.CalledProcessError as error:
        print(f"error: `{' '.join(map(str, error.cmd))}` exited with {error.returncode}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
