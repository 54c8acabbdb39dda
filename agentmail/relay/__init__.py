"""One team across machines: the mailman's thread that carries mail over NATS JetStream."""
