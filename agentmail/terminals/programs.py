"""Telling from its arguments what a program is."""

from collections.abc import Sequence
from itertools import takewhile

_SHELLS = "sh bash zsh fish dash ash ksh mksh csh tcsh nu xonsh elvish pwsh powershell cmd"
SHELLS = frozenset(_SHELLS.split())
_EDITORS_AND_PAGERS = "vi vim nvim view nano pico emacs hx kak micro ed edit less more most man"
_GATEWAYS = "ssh mosh-client telnet sudo su doas runas gsudo passwd tmux screen"
FOR_PEOPLE = frozenset(f"{_EDITORS_AND_PAGERS} {_GATEWAYS}".split())
CONTAINERS = frozenset({"docker", "podman", "kubectl", "nerdctl", "lxc", "wsl"})
_TOOLS = (
    "sqlite3 psql pgcli mysql mariadb mycli litecli duckdb mongo mongosh redis-cli valkey-cli sqlcmd sqlplus "
    "ipython bpython ptpython irb pry ghci iex erl utop ocaml jshell r julia octave gnuplot bc dc sbcl clj guile tclsh "
    "gdb lldb pdb dlv fzf sk peco cat tee dd tail watch sleep read top htop btop git tig lazygit "
    "ftp sftp lftp nc socat gpg openssl fdisk parted debugfs mail clickhouse"
)
_REPLS_WITH_NO_SCRIPT = ("python", "pypy", "node", "deno", "bun", "lua", "php", "perl", "ruby")
_RUNTIMES = ("node", "bun", "deno", "python")
_TASK_RUNNERS = ("make", "gmake", "just")
_TAKE_A_VALUE = frozenset({"-o", "-O", "+o", "+O", "--rcfile", "--init-file", "-C", "--init-command"})


def plain(command: str) -> str:
    """`/bin/zsh`, `-zsh` and `ZSH.EXE` are all zsh."""
    name = command.replace("\\", "/").rpartition("/")[2].lower().lstrip("-")
    return name.removesuffix(".exe").removesuffix(".js")


def carried(arguments: Sequence[str]) -> Sequence[str]:
    """Return the arguments from the script's path on, if a runtime such as node runs one. Otherwise return them all."""
    if arguments and plain(arguments[0]).startswith(_RUNTIMES):
        for place, word in enumerate(arguments[1:], 1):
            if not word.startswith("-"):
                return arguments[place:]
    return arguments


def _own_words(arguments: Sequence[str]) -> Sequence[str]:
    script = carried(arguments)
    return script if script and plain(script[0]) == "xonsh" else arguments


def name(arguments: Sequence[str]) -> str:
    return plain(_own_words(arguments)[0]) if arguments else ""


def called(arguments: Sequence[str]) -> set[str]:
    """Return the names that a program goes by: its own, and that of the script which it runs."""
    return {plain(each[0]) for each in (arguments, carried(arguments)) if each}


def is_interactive_shell(arguments: Sequence[str]) -> bool:
    """A shell that was given neither a script nor a command takes its commands from whoever types."""
    if name(arguments) not in SHELLS:
        return False
    words = iter(_own_words(arguments)[1:])
    for word in words:
        if word in _TAKE_A_VALUE:
            next(words, None)
        elif word in ("-s", "-i") or word.lower() in ("-noexit", "/k"):
            return True
        elif not word.startswith(("-", "+")):
            return False
    return True


def runs_a_script(arguments: Sequence[str]) -> bool:
    """Tell whether it is a language's runtime, `make`, or a shell that was given a file and not a line."""
    own = name(arguments)
    if own not in SHELLS:
        return own.startswith((*_REPLS_WITH_NO_SCRIPT, *_TASK_RUNNERS))
    if own in ("pwsh", "powershell", "cmd"):
        return "-file" in map(str.lower, arguments)
    has_a_line = any(word[:1] == "-" and word[1:].isalpha() and "c" in word for word in arguments[1:])
    return not (has_a_line or is_interactive_shell(arguments))


def may_become_a_shell(arguments: Sequence[str]) -> bool:
    """Also `sh -c 'make; exec bash'`, as tmux users write to keep a pane open."""
    if is_interactive_shell(arguments):
        return True
    words = " ".join(arguments[2:]).replace(";", " ").replace('"', " ").split() if "-c" in arguments else []
    return name(arguments) in SHELLS and any(plain(word) in SHELLS or "SHELL" in word for word in words[1:])


def is_a_tool(arguments: Sequence[str]) -> bool:
    """Tell whether it is a known REPL, database shell or filter, which acts on whatever line it gets."""
    own = name(arguments)
    if own in _TOOLS.split() or (arguments and plain(carried(arguments)[0]) in _TOOLS.split()):
        return True
    if own.rstrip("0123456789.") not in _REPLS_WITH_NO_SCRIPT:
        return False
    options = list(takewhile(lambda word: word.startswith("-"), arguments[1:]))
    return len(options) == len(arguments) - 1 or "-i" in options or arguments[1] == "repl"
