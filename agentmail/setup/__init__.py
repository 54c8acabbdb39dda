"""Installing agentmail into an agent CLI's settings, and taking it out again."""
