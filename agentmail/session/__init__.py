"""What runs on behalf of an agent CLI: its hooks, and the processes that they leave beside it."""
