"""A file for each command. Its `run` does the work, and the docstring of `run` is its help."""
