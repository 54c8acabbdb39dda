"""Write the manual's references of commands and settings anew, from the code."""

from workshop import ROOT, call, python


def run(arguments: list[str]) -> None:
    call(python(), ROOT / "build" / "reference_pages.py")
