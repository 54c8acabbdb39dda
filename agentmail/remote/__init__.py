"""Mail that leaves the store, as files: the outbox, the other hosts, and their settings. No network is touched."""
