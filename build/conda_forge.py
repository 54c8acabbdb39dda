"""Install packages from conda-forge: conda_forge.py FOLDER PLATFORM PACKAGE...

`workshop.install_from_conda_forge` runs this, with py-rattler on the import path.
"""

import asyncio
import os
import sys

import rattler  # type: ignore[import-not-found]


async def create(folder: str, platform: str, packages: list[str]) -> None:
    subdir = rattler.Subdir.current() if platform == "native" else rattler.Subdir(platform)
    system = rattler.VirtualPackage.detect() if platform == "native" else []
    records = await rattler.solve(["conda-forge"], packages, platforms=[subdir, "noarch"], virtual_packages=system)
    await rattler.install(records, folder, platform=subdir, show_progress=False)


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2], sys.argv[3:]))
    os._exit(0)  # its threads can crash an interpreter that shuts down in the usual way
