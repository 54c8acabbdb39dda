from tests.support.team import unix_only


@unix_only
def test_the_demo_guards_its_file_whatever_repository_lies_above_its_folder(team):
    before = team.snapshot(team.repo / ".git")
    temporary = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(team.repo / "sub"))
    ran = team.finish(team.start(None, "demo", env=temporary))
    assert (ran.code, ran.err) == (0, "")
    assert team.snapshot(team.repo / ".git") == before
