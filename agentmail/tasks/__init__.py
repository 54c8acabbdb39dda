"""Closing, moving and listing tasks, and finding where their work is."""
