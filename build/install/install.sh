#!/bin/sh
# Installs agentmail on Linux or macOS: install.sh [FOLDER], by default ~/.local/bin.
# AGENTMAIL_RELEASE is the URL or the folder of a release's files. A released script knows its own.
set -eu

fail() {
    echo "error: $*" >&2
    exit 1
}

fetch() {
    case $release in
    http://* | https://*)
        if command -v curl >/dev/null; then
            curl --fail --silent --show-error --location --retry 2 --output "$2" "$release/$1"
        else
            wget --quiet --output-document "$2" "$release/$1"
        fi
        ;;
    *) cat "$release/$1" >"$2" ;;
    esac 2>"$scratch/complaint" || fail "cannot fetch $release/$1 ($(tail -n 1 "$scratch/complaint"))"
}

checksum() {
    if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1" | cut -d ' ' -f 1
}

# All in a function, so that a download of this script that is cut short runs nothing.
main() {
    released=''
    release=${AGENTMAIL_RELEASE:-$released}
    [ -n "$release" ] || fail "set AGENTMAIL_RELEASE to the URL or the folder of a release"
    folder=${1:-$HOME/.local/bin}

    case $(uname -s) in
    Linux) system=linux ;;
    Darwin) system=macos ;;
    *) fail "this script is for Linux and macOS; on Windows use install.ps1" ;;
    esac
    case $(uname -m) in
    x86_64 | amd64) file=agentmail-$system-x86_64 ;;
    aarch64 | arm64) file=agentmail-$system-arm64 ;;
    *) fail "there is no agentmail for $(uname -m); install it from source with pip" ;;
    esac

    # Beside the target, so that the last step is a rename, which a running agentmail does not notice.
    { mkdir -p "$folder" && scratch=$(mktemp -d "$folder/.agentmail-XXXXXX"); } 2>/dev/null ||
        fail "cannot write to $folder; name another folder"
    trap 'rm -rf "$scratch"' EXIT
    trap 'exit 130' INT TERM
    [ ! -d "$folder/agentmail" ] || fail "$folder/agentmail is a folder; move it away"

    fetch SHA256SUMS "$scratch/sums"
    wanted=$(awk -v file="$file" '$2 == file { print $1 }' "$scratch/sums")
    [ -n "$wanted" ] || fail "this release has no $file"
    fetch "$file" "$scratch/agentmail"
    [ "$(checksum "$scratch/agentmail")" = "$wanted" ] || fail "$file does not match its checksum; nothing was installed"

    chmod 755 "$scratch/agentmail"
    version=$("$scratch/agentmail" --version 2>&1 </dev/null) ||
        fail "$file does not run here ($(echo "$version" | tail -n 1)); nothing was installed"
    mv -f "$scratch/agentmail" "$folder/agentmail"
    echo "Installed $version in $folder"
    case :$PATH: in
    *:"$folder":*) ;;
    *) echo "note: add $folder to your PATH" >&2 ;;
    esac
}

main "$@"
