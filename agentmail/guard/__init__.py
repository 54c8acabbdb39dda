"""Keeping agents from overwriting or discarding each other's work. Its files are in the store's `guard` folder."""

FOLDER = "guard"
