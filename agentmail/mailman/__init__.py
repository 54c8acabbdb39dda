"""The daemon that wakes an agent when it has mail."""
