"""Stop each command at every file operation, and fail each one. `tasks.py soak` tries every error on every one."""

import pytest

from tests.reliability import faults
from tests.reliability.scenarios import SCENARIOS
from tests.support.team import unix_only

pytestmark = unix_only


@pytest.mark.parametrize("ways", [["stop before"], faults.ERRORS], ids=["stopped", "failed"])
@pytest.mark.parametrize("name", SCENARIOS)
def test_no_mail_that_was_reported_sent_is_lost(team, name, ways):
    assert faults.at_each_call(team, SCENARIOS[name], ways) > 15


MARK_READ_FIRST = """
from agentmail.mail.receiving import Reader
def take(self, show, limit=None, wanted=None):
    with self.claims() as claims:
        for claim in claims:
            claims.mark_read(claim)
            show(claim.envelope)
Reader.take = take
"""
WRITE_ENTRIES_IN_PLACE = """
import os
from agentmail.store.store import Store
from agentmail.system import files
Store.replace = lambda self, path, data, durable=True: files.write(path, data, how=os.O_TRUNC)
"""
EMPTY_THE_GO_FILE_FIRST = """
import os
from agentmail.store import go_import
real = go_import._records
def records(source):
    found = list(real(source))
    os.ftruncate(source.fileno(), 0)
    return found
go_import._records = records
"""


@pytest.mark.parametrize(
    ("name", "mistake"),
    [("receive", MARK_READ_FIRST), ("status", WRITE_ENTRIES_IN_PLACE), ("Go import", EMPTY_THE_GO_FILE_FIRST)],
    ids=["marking read before printing", "writing entries in place", "emptying before importing"],
)
def test_these_checks_notice_swapped_steps(team, name, mistake):
    with pytest.raises((AssertionError, TypeError)) as noticed:
        faults.at_each_call(team, SCENARIOS[name], ["stop before"], mistake)
    assert any(entry.name == SCENARIOS[name].check.__name__ for entry in noticed.traceback)
