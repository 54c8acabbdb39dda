"""The parts of the launcher that are Python. launcher.h says how it all fits together."""
