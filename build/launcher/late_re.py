"""Loading `json` and `typing` without `re`, which with json's patterns is a tenth of a brief command.

unpack.py has compiled those patterns with this same interpreter. The real `re` loads when anything else uses it.
"""

import sys

_stand_in = type(sys)("re")


def _forward(name: str) -> object:
    if sys.modules.get("re") is _stand_in:
        del sys.modules["re"]
    return getattr(__import__("re"), name)


def install() -> None:
    compiled, make = __import__("json_patterns").COMPILED, __import__("_sre").compile
    patterns = {arguments[0]: make(*arguments) for arguments in compiled}
    blank = next(filter(None, (pattern.match("") for pattern in patterns.values() if isinstance(pattern.pattern, str))))
    for_now = {"compile": lambda source, _=0: patterns[source], "VERBOSE": 0, "MULTILINE": 0, "DOTALL": 0}
    vars(_stand_in).update(for_now, Pattern=type(blank.re), Match=type(blank), __getattr__=_forward)
    sys.modules["re"] = _stand_in
    __import__("json")
    for name in for_now:
        delattr(_stand_in, name)
