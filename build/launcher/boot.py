"""The first Python that the host runs: finish what PyInstaller's own start-up would, and no more."""

import gc
import os
import sys

gc.set_threshold(50_000)  # more objects than a brief command makes

folder: str = vars(sys)["_MEIPASS"]
if sys.platform == "win32":
    sys.path[:] = [folder, f"{folder}\\win32", f"{folder}\\pywin32_system32"]
else:
    sys.path[:] = [f"{folder}/python3.{sys.version_info.minor}/lib-dynload", folder]
# With `_stdlib_dir`, a frozen module gets a `__file__` and a package finds its extension modules.
vars(sys).update(frozen=True, _stdlib_dir=folder)


def resource_reader(name: str) -> object:
    """Lets `importlib.resources` find a package's data files."""
    from importlib.readers import FileReader
    from types import SimpleNamespace

    return FileReader(SimpleNamespace(path=sys.modules[name].__file__))  # type: ignore[arg-type]


sys.modules["_frozen_importlib"].FrozenImporter.get_resource_reader = staticmethod(resource_reader)


class CacheMender:
    """The last finder. It has the launcher unpack again when the cache was emptied under a long-running process."""

    @staticmethod
    def has_lost(name: str) -> bool:
        """Tell whether this may be one of our extension modules. All other modules are in memory."""
        try:
            with open(f"{folder}/manifest", "rb") as manifest:
                listed = manifest.read().replace(b" ", b"/")
        except OSError:
            return True
        return any(f"/{name.replace('.', '/')}.{tag}".encode() in listed for tag in ("cpython-", "abi3."))

    @classmethod
    def find_spec(cls, name: str, path: list[str] | None = None, _: object = None) -> object:
        if sys.platform != "win32" and cls.has_lost(name):
            from importlib.machinery import PathFinder

            launcher = vars(sys)["agentmail_installed"]
            variables = os.environ | {"AGENTMAIL_CACHE": os.path.dirname(folder)}
            silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)]
            try:
                os.waitpid(os.posix_spawn(launcher, [launcher, "--version"], variables, file_actions=silence), 0)
            except OSError:
                return None
            sys.path_importer_cache.clear()
            return PathFinder.find_spec(name, path)
        return None


sys.meta_path.append(CacheMender)  # type: ignore[arg-type]

try:
    __import__("agentmail.__main__", fromlist=["main"]).main()
except KeyboardInterrupt:  # before the program was there to take it
    sys.exit(130)
except SystemExit as end:
    if not isinstance(end.code, int) or "threading" in sys.modules or "atexit" in sys.modules:
        raise
    # Nothing waits to run, and taking the interpreter apart would add a tenth to a brief command.
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    os._exit(end.code)
