"""Whether an agent is woken, and whether its screen allows it."""

# One line for every wake. It holds nothing that a sender wrote, and nothing that a shell would act on.
WAKE_LINE = 'Check your agentmail: run "agentmail receive --all" in your shell'
