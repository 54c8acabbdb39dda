"""What a person reads: coloured on a terminal, and plain through a pipe."""
