"""The Homebrew formula and the WinGet manifest name each released file with its checksum."""

import hashlib
import re

import pytest
import yaml
from steps import release

from agentmail import __version__


@pytest.fixture
def folder(tmp_path, monkeypatch):
    known = {"SERVER_URL": "https://example.org", "REPOSITORY": "a/b", "REF_TYPE": "tag", "REF_NAME": "v9"}
    for name, value in known.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    return release.of_stand_ins(tmp_path)


def of_files(folder, pattern):
    address = "https://example.org/a/b/releases/download/v9"
    return {f"{address}/{each.name}": hashlib.sha256(each.read_bytes()).hexdigest() for each in folder.glob(pattern)}


def test_the_formula_has_all_four_unix_files(folder):
    formula = (folder / "agentmail.rb").read_text()
    listed = dict(re.findall(r'url "(.*)"\n +sha256 "(.*)"', formula))
    assert listed == of_files(folder, "agentmail-[lm]*")
    assert (len(set(listed.values())), f'version "{__version__}"' in formula) == (4, True)


def test_the_manifest_has_both_windows_files_and_every_field_that_winget_requires(folder):
    parts = {
        each["ManifestType"]: each for each in (yaml.safe_load(path.read_text()) for path in folder.glob("*.yaml"))
    }
    listed = {each["InstallerUrl"]: each["InstallerSha256"].lower() for each in parts["installer"]["Installers"]}
    assert (listed, len(listed)) == (of_files(folder, "*.exe"), 2)
    assert {each["PackageVersion"] for each in parts.values()} == {__version__}
    assert parts["version"]["DefaultLocale"] == parts["defaultLocale"]["PackageLocale"]
    assert {"Publisher", "PackageName", "License", "ShortDescription"} <= set(parts["defaultLocale"])
