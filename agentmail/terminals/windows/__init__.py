"""The Windows console as a terminal."""
