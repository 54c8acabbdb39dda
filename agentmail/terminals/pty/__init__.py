"""`agentmail run` on Unix: a program on a pty of ours, which makes a pane of any terminal."""
