"""What an agent can do. Every door (the command line first) calls these."""
