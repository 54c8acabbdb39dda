"""What a person reads: coloured by rich on a terminal, and plain through a pipe."""
