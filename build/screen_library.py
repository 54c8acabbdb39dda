"""A hatch hook that requires pyghostty only where it has a wheel. No marker can tell glibc from musl."""

from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags

REQUIREMENT = "pyghostty>=0.1.3,<0.2; sys_platform == 'linux' or sys_platform == 'darwin'"
WHEELS = {"manylinux_2_28_x86_64", "manylinux_2_28_aarch64", "macosx_13_0_x86_64", "macosx_13_0_arm64"}


class ScreenLibrary(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        has_a_wheel = WHEELS.intersection(platform_tags())
        metadata["dependencies"] = [*self.config["dependencies"], *([REQUIREMENT] if has_a_wheel else [])]
