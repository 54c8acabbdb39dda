"""This release's number. A mailman of a lower one is taken over."""

__version__ = "1.2.0"
