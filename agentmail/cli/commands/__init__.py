"""Each command as typer sees it: its flags and its help."""
