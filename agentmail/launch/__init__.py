"""Starting, stopping and restoring agents, and looking at their screens."""
