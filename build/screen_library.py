"""A hatch build hook that requires pyghostty only where it has a wheel. No marker can tell glibc from musl."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags

REQUIREMENT = "pyghostty>=0.1.3,<0.2; sys_platform == 'linux' or sys_platform == 'darwin'"
WHEELS = {"manylinux_2_28_x86_64", "manylinux_2_28_aarch64", "macosx_13_0_x86_64", "macosx_13_0_arm64"}


class ScreenLibrary(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if WHEELS.intersection(platform_tags()):
            build_data["dependencies"].append(REQUIREMENT)
