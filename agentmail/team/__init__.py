"""The team as a whole: what each agent is doing, why mail waits, tasks, pins and the pause."""
