"""plugin_scripts.py FOLDER: write each plugin as `setup` joins it, so that a linter sees the names that it shares."""

import sys
from pathlib import Path

from agentmail import clis
from agentmail.clis.config import Installation, OwnFile


def main(folder: Path) -> None:
    installation = Installation(["agentmail"], ".agentmail", "", [])
    for adapter in clis.every():
        for file in adapter.config(installation):
            if isinstance(file, OwnFile) and file.path.endswith((".js", ".mjs")):
                (folder / f"{adapter.name}-{Path(file.path).name}").write_text(file.content, "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
