"""notices.py CONTENTS OUTPUT: write the licences of all that a binary holds. Runs in the environment that froze it."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

_LICENCE = re.compile(r"(?i)licen[cs]e|copying|notice")
# Python's own builds for macOS and Windows carry these, and give their terms only in the manual.
_INCORPORATED = "https://docs.python.org/3/license.html#licenses-and-acknowledgements-for-incorporated-software"


def _texts(paths: list[Path]) -> str:
    return "\n\n".join(path.read_text("utf-8", "replace").strip() for path in paths if path.is_file())


def python_packages(sources: set[Path]) -> Iterator[tuple[str, str]]:
    for package in sorted(metadata.distributions(), key=lambda package: package.name.lower()):
        files = [Path(os.path.abspath(str(file.locate()))) for file in package.files or ()]
        if package.name != "agentmail" and (package.name == "pyinstaller" or not sources.isdisjoint(files)):
            own = [file for file in files if _LICENCE.search(file.name) or "licenses" in file.parts]
            declared = [
                *(package.metadata.get_all("License-Expression") or package.metadata.get_all("License") or ()),
                *(line for line in package.metadata.get_all("Classifier") or () if line.startswith("License")),
            ]
            text = _texts([file for file in own if file.suffix not in (".py", ".pyc")]) or "\n".join(declared)
            if not text:
                sys.exit(f"error: {package.name} is in the binary and declares no licence")
            yield f"{package.name} {package.version}", text


def _ask(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    return "" if done.returncode else done.stdout


def system_libraries(sources: set[Path]) -> Iterator[tuple[str, str]]:
    """On Linux, libraries such as OpenSSL are copied from the system."""
    found: dict[str, list[Path]] = {}
    for library in sorted(path for path in sources if re.fullmatch(r"lib.*\.so[\d.]*", path.name)):
        if shutil.which("dpkg") and (owner := _ask("dpkg", "-S", library) or _ask("dpkg", "-S", library.resolve())):
            name = owner.partition(":")[0]
            found[name] = [Path("/usr/share/doc", name, "copyright")]
        elif shutil.which("rpm") and (name := _ask("rpm", "-qf", "--qf", "%{NAME} (%{LICENSE})", library)):
            found[name] = [Path(line) for line in _ask("rpm", "-qfL", library).splitlines()]
    return ((name, _texts(paths)) for name, paths in found.items())


def main(contents: Path, output: Path) -> None:
    sources = {Path(os.path.abspath(source)) for source in json.loads(contents.read_text("utf-8"))}
    own = _texts([Path(folder, "LICENSE.txt") for folder in (sysconfig.get_path("stdlib"), sys.base_prefix)])
    python = f"Python {sys.version.split()[0]}", f"{own}\n\nThe software that Python incorporates: {_INCORPORATED}"
    sections = [python, *python_packages(sources), *system_libraries(sources)]
    body = "".join(f"\n\n{'=' * 79}\n{title}\n{'=' * 79}\n\n{text}" for title, text in sections)
    output.write_text(f"The agentmail binary holds this software, under these terms.{body}\n", "utf-8")
    print(f"{output}: {', '.join(title for title, _ in sections)}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
