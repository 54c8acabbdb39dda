"""Text arrives as it was sent, whatever the locale or the code page."""

import pytest

pytestmark = pytest.mark.usefixtures("program")
TEXT = 'é 日本 😀 "quoted" `tick` %PATH% $HOME * ? back\\slash\\'
NARROW = {"LANG": "C", "LC_ALL": "C", "PYTHONIOENCODING": "cp1252"}


@pytest.mark.parametrize("way", ["argument", "stdin", "utf-16"])
def test_text_arrives_as_it_was_sent(team, way):
    lines = f"{TEXT}\r\nand\x1a more\n."
    words, stdin = {
        "argument": (["*", TEXT], b""),
        "stdin": ([], lines.encode()),
        "utf-16": ([], lines.encode("utf-16")),
    }[way]
    assert team.call("zoë", "send", "--create", "日本", *words, stdin=stdin, env=NARROW).code == 0
    [mail] = team.call("日本", "receive", "--json", env=NARROW).objects
    assert (mail["from"], mail["payload"]) == ("zoë", " ".join(words) or lines)


def test_an_error_is_utf8_too(team):
    team.call("alice", "send", "日本", "hi", env=NARROW).refused("recipient not found: 日本")


def test_the_go_programs_store_is_imported(team):
    team.install("go-store")
    assert team.call("bob", "receive", "--all", "--json").objects
    assert (team.store / "mailboxes" / "bob.jsonl").stat().st_size == 0
    assert team.call("bob", "receive") == (0, "No unread messages\n", "")
