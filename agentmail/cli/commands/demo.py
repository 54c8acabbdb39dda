"""`agentmail demo`."""

from agentmail.cli import output


def run_demo(stand_in: str | None = None, as_json: bool = False) -> None:
    """Watch two stand-in agents exchange mail.

    They run with a real mailman, in a private tmux and store that are removed afterwards.

    Examples:
      agentmail demo
    """
    from agentmail.demo import actor, stage

    if stand_in:
        actor.act(stand_in)
    else:
        stage.perform(lambda step: output.report(as_json, step._asdict(), step.line()))
