"""`agentmail doctor`."""

from agentmail.cli import output, skill
from agentmail.mcp import definitions


def run(as_json: bool = False) -> int:
    """Check the set-up, and say why any mail waits.

    It gives the command that mends each fault, and exits 1 if there is one.

    Examples:
      agentmail doctor
    """
    from agentmail.doctor import FAULT, Doctor

    failed = False
    for finding in Doctor(output.store(), skill.text(), definitions.listing()).examine():
        fix = [f"{'':<16}-> {finding.fix}"] if finding.fix else []
        output.report(as_json, finding._asdict(), f"{finding.level:<6}{finding.topic:<10}{finding.text}", *fix)
        failed |= finding.level == FAULT
    return int(failed)
