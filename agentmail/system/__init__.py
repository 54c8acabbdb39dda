"""Files, locks, watches, processes and time: the only code that asks which OS this is."""
