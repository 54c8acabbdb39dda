"""Mailboxes for coding agents, and a mailman that wakes them. Only what this file exports is public."""

__version__ = "1.0.0"
__all__ = ["__version__"]
