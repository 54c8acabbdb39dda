"""A Homebrew formula and a WinGet manifest for a release, made from its checksums. Neither is published."""

from pathlib import Path

DESCRIPTION = "Mail between coding agents that work side by side"
WINGET_ID = "agentmail.agentmail"
_SCHEMA = "1.9.0"


def formula(sums: dict[str, str], version: str, home: str, files_at: str) -> str:
    lines = ["class Agentmail < Formula", f'  desc "{DESCRIPTION}"', f'  homepage "{home}"', f'  version "{version}"']
    for system in ("macos", "linux"):
        lines += ["", f"  on_{system} do"]
        for processor, machine in (("arm", "arm64"), ("intel", "x86_64")):
            if (name := f"agentmail-{system}-{machine}") in sums:
                source = [f'      url "{files_at}/{name}"', f'      sha256 "{sums[name]}"']
                lines += [f"    on_{processor} do", *source, "    end"]
        lines.append("  end")
    lines += ["", "  def install", '    bin.install Dir["agentmail-*"].first => "agentmail"', "  end", ""]
    lines += ["  test do", '    assert_match version.to_s, shell_output("#{bin}/agentmail --version")', "  end", "end"]
    return "\n".join(lines) + "\n"


def manifest(sums: dict[str, str], version: str, home: str, files_at: str) -> dict[str, str]:
    """Return its three files by their names."""
    installers = []
    for architecture, machine in (("x64", "x86_64"), ("arm64", "arm64")):
        if (name := f"agentmail-windows-{machine}.exe") in sums:
            source = [f"  InstallerUrl: {files_at}/{name}", f"  InstallerSha256: '{sums[name].upper()}'"]
            installers += [f"- Architecture: {architecture}", *source]
    about = ["Publisher: agentmail", "PackageName: agentmail", f"PackageUrl: {home}", "License: Not stated"]
    parts = {
        ("version", ""): ["DefaultLocale: en-US"],
        ("installer", ".installer"): [
            "InstallerType: portable",
            "Commands:",
            "- agentmail",
            "Installers:",
            *installers,
        ],
        ("defaultLocale", ".locale.en-US"): ["PackageLocale: en-US", *about, f"ShortDescription: {DESCRIPTION}"],
    }
    files = {}
    for (kind, ending), own in parts.items():
        heading = f"# yaml-language-server: $schema=https://aka.ms/winget-manifest.{kind}.{_SCHEMA}.schema.json"
        lines = [heading, f"PackageIdentifier: {WINGET_ID}", f"PackageVersion: {version}", *own]
        files[f"{WINGET_ID}{ending}.yaml"] = "\n".join(
            [*lines, f"ManifestType: {kind}", f"ManifestVersion: {_SCHEMA}", ""]
        )
    return files


def write(folder: Path, version: str, home: str, files_at: str) -> None:
    """Put both beside the folder's SHA256SUMS."""
    sums = {name: digest for digest, name in map(str.split, (folder / "SHA256SUMS").read_text().splitlines())}
    made = {"agentmail.rb": formula(sums, version, home, files_at), **manifest(sums, version, home, files_at)}
    for name, content in made.items():
        (folder / name).write_text(content, newline="\n")
