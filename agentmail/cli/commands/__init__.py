"""A file for each topic. `run_NAME` does the work of the command NAME, and its docstring is the help."""
