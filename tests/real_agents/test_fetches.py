"""Mail comes once if the model was shown it, and otherwise once more, by hook."""

import pytest

from agentmail.wake import MAIL_HEADING
from tests.real_agents.clis import CLIS
from tests.real_agents.real_team import PATIENCE
from tests.real_agents.steps import Gate, Mcp, Shell
from tests.support.team import eventually

pytestmark = pytest.mark.timeout(300)


@pytest.mark.parametrize("cli", CLIS)
def test_a_fetch_is_repeated_only_where_it_was_cut_short(real_team, cli):
    real_team.set_up()
    real_team.agent(cli, "bob", flags=CLIS[cli].without_dialogs)
    fetches = {
        "by-shell": Shell("agentmail receive --all"),
        "by-mcp": Mcp("receive", {}),
        "by-head": Shell("agentmail receive --all | head -4"),
    }
    gates = {name: Gate() for name in fetches}
    real_team.model.on("fetch them", *(step for name in fetches for step in (gates[name], fetches[name])))
    real_team.say("bob", "fetch them")
    for name, gate in gates.items():
        assert gate.reached.wait(PATIENCE)
        real_team.send(
            "boss", "bob", f'a <first> line, à 中文 👩‍💻 & it\'s "C:\\new"\tthere\n{"word " * 300}\nthe end of {name}'
        )
        gate.set()
    assert MAIL_HEADING in real_team.hears("the end of by-head").fresh
    eventually(lambda: not real_team.unread("bob"), "all is read", PATIENCE)
    real_team.rests("bob")
    assert [len(real_team.model.hearing(f"the end of {name}")) for name in fetches] == [1, 1, 1]


def test_a_reply_to_an_ask_that_codex_left_in_the_background_reaches_its_model(real_team):
    real_team.set_up()
    real_team.agent("codex", "bob")
    real_team.model.on("ask him", Shell("agentmail ask boss 'which port?' --timeout 5m"), gate := Gate())
    real_team.say("bob", "ask him")
    assert gate.reached.wait(PATIENCE)
    (question,) = real_team.ok("boss", "receive", "--json").objects
    real_team.ok("boss", "reply", question["id"], "port-8080")
    eventually((real_team.store / "handed" / "bob").exists, "the ask takes the reply")
    gate.set()
    assert MAIL_HEADING in real_team.hears("port-8080").fresh


@pytest.mark.parametrize("cli", CLIS)
@pytest.mark.parametrize("begun_by", ["mail", "person"])
def test_mail_at_a_stop_comes_again_if_the_users_hook_rejects_it(real_team, cli, begun_by):
    rejecting = real_team.root / "reject"
    reject = f"cat >/dev/null; if rm {rejecting} 2>/dev/null; then echo rejected >&2; exit 2; fi"
    CLIS[cli].add_prompt_hook(real_team.home, reject)
    real_team.set_up()
    real_team.agent(cli, "bob")
    real_team.model.on("plum-1", gate := Gate())
    if begun_by == "mail":
        real_team.send("boss", "bob", "plum-1")
    else:
        real_team.say("bob", "plum-1")
    assert gate.reached.wait(PATIENCE)
    real_team.send("boss", "bob", "plum-2")
    rejecting.touch()
    gate.set()
    eventually(lambda: not real_team.unread("bob"), "all is read", PATIENCE)
    assert real_team.model.hearing("plum-2")
