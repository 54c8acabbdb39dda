"""Reading a CLI's command line without knowing all its options."""

from collections.abc import Collection

from agentmail.terminals import programs


def first_positional(arguments: list[str], *, switches: Collection[str], lists: Collection[str] = ()) -> str:
    """Return the first word that belongs to no option. An option takes one value, but for `switches` and `lists`."""
    option = ""
    for word in programs.carried(arguments)[1:]:
        if word.startswith("-"):
            takes_nothing = word in switches or word == "--" or "=" in word
            option = "" if takes_nothing else word
        elif not option:
            return word
        elif option not in lists:
            option = ""
    return ""
