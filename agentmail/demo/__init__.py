"""`agentmail demo`: the real commands and a real mailman, with stand-ins for the agents."""
