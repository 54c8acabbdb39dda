"""One file for each task. The first line of its docstring is its help."""
