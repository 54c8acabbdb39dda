"""The files: where the store is, its names, messages, mailboxes, entries and settings."""
