"""How each real CLI is run against the scripted model. Every module here has a `CLI`, and the suites run them all."""

import importlib
import pkgutil

CLIS = {each.name: importlib.import_module(f"{__name__}.{each.name}").CLI for each in pkgutil.iter_modules(__path__)}
