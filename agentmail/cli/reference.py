"""What the help and the manual's reference say beyond each command's docstring and flags."""

FIRST_FIVE = ("setup", "spawn", "top", "send", "doctor")

GROUPS = {
    "Start here": FIRST_FIVE,
    "More for the person": ("inbox", "screen", "stop", "restore", "run", "pause", "resume", "abort", "log", "demo"),
    "For agents, and for the person too": (
        *("receive", "reply", "ask", "done", "assign", "pending", "show", "recall", "recipients", "status", "name"),
        *("pin", "pins", "unpin", "reserve", "release", "reservations", "recover", "onboard"),
    ),
    "For upkeep": ("mailman", "cleanup", "link", "links", "unlink", "mcp"),
}
"""A command that is in none is hidden."""

EXIT_CODES = {
    0: "The command has done its work.",
    1: "There was an error, a usage error too. `doctor` has found a fault, or `mailman --status` no mailman.",
    2: "There is no name to act under, a mailman runs already, or `receive --hook` has delivered mail.",
    3: "The timeout has passed.",
    4: "The team was aborted.",
    130: "Ctrl-C has ended it.",
}

_MESSAGE = "the stored message"
_RECIPIENT = "`name`, `is_current`, `status`, `unread`, `state`, `since`, `detail`, `cli`, `folder`, `branch`, `doing`"
_TRACKED = f"{_MESSAGE}, with `state`, and `read_at`, `recalled_at` or `expired_at`"
_STANDING = "`outcome`, `stalled` and the ids in `waits_for`"
_STARTED = "`name`, `cli`, `folder`, `state` (`ready`, `dialog` or `starting`), `attach`"

JSON = {
    **dict.fromkeys(("send", "reply", "done", "assign"), "`id` and `to`, for each copy or task"),
    **dict.fromkeys(("receive", "inbox", "ask", "log"), _MESSAGE),
    **dict.fromkeys(("pin", "pins", "unpin"), "`id`, `by`, `timestamp`, `text`"),
    **dict.fromkeys(
        ("reserve", "release", "reservations"), "`pattern`, `holder`, `reason`, `reserved_at`, `expires_at`"
    ),
    **dict.fromkeys(("top", "doctor", "demo"), "fields for diagnosis, which may change"),
    "show": f"{_TRACKED}; for a task also {_STANDING}",
    "recall": _TRACKED,
    "pending": f"{_TRACKED}, {_STANDING}, and `age` in seconds",
    "pause": "`paused`, and the lists `stopped`, `stopping` and `unstoppable`",
    "resume": "`released`, and after a pause `woken`",
    "abort": "`aborted`, and when that is true `timestamp` and `error`",
    "status": "`name`, `status`",
    "recipients": _RECIPIENT,
    "name": "`name`",
    "onboard": "`name`, `others`, `text`",
    "spawn": f"{_STARTED}, `task`",
    "restore": f"{_STARTED}, `resumed`; with `--dry-run`, `dry_run` in the place of `state` and `attach`",
    "stop": "`name`, `was_running`, `open_tasks`",
    "screen": "`name`, `screen`",
    "recover": "`file`, `outcome` (`restored`, `merged`, `unchanged`, `conflict` or `skipped`)",
    "cleanup": "`dry_run`, `recipients`, `offline`, `stale`, `messages`, `mailboxes`, `copies`",
    "mailman": "`pid`; with `--stop` also `stopped`, and with `--all` `store`. The fields of `--status` may change",
    "setup": "`cli`, `path`, `action` and `dry_run`, for each file; with `--print`, `mcpServers`, `variables`, `skill`",
    "link": "`name`, `store`, `own_name`",
    "links": "`name`, `store`, `own_name`, `waiting`, `trouble`",
    "unlink": "`name`, `store`, `waiting`",
}
"""What each command prints with `--json`."""


TEAM_SETTINGS = {
    "wake": "`auto` wakes without keys where it can, `type` always types, `notice` only leaves notices, and `off` "
    "wakes nobody. A bad value counts as `notice`.",
    "task_wait": "An agent that idles so long with an open task is woken for it. `none` turns that off.",
    "busy_wait": "Ordinary mail waits so long for a turn to end, and then comes after a tool call. With `none` it "
    "waits as long as it takes.",
    "guard": "`warn` refuses no tool call, but still tells and keeps copies. With `off`, hooks look at no edit and no "
    "git command, though reservations still cannot overlap.",
    "max_hops": "This is the loop breaker's limit, and 0 means none.",
    "remind_interval": "An agent with no status is woken again after this time, until it has read its mail.",
    "remind_limit": "It gets this many reminders after its first wake.",
    "watch": "With `off` the mailman always polls.",
    "debounce": "The mailman waits for this quiet time before a check, and three times as long at most.",
    "poll_interval": "This is the time between its checks while it polls.",
    "safety_interval": "This is the time between its checks while it watches.",
}

USER_SETTINGS = {
    "max_agents": "So many spawned agents may run at one time, in all your repositories together. The default is 8.",
    "agent_programs": 'These further programs count as agents, as in `["my-agent", "bot.py"]`.',
    "notify_command": "The shell runs this for each notice, with one JSON line on stdin: `event`, `agent` and `text`. "
    "It has 15 s, and a failure goes to the mailman's log.",
    "relay": "This is `nats://HOST:PORT` or `tls://HOST:PORT`, perhaps with `USER:PASSWORD@`. For a cluster, list "
    "every server, with commas. If the variable names another server than the file, the file's login is not used, and "
    "`off` overrides the file.",
    "team": "The default is the name of the project's folder. A team's or a host's name has up to 63 ASCII letters, "
    "digits, `-`, `_` and `.`, in any case.",
    "host": "The default is the name that the machine had when the store first joined the team, with a suffix for a "
    "second clone. Each store of a team needs its own.",
    "relay_token": "This is a token to log in with.",
    "relay_creds": "This is the path of a NATS credentials file.",
    "relay_ca": "This is the path of a PEM file with an authority to trust. It turns TLS on, as the next two do.",
    "relay_cert": "This is the path of a client certificate.",
    "relay_key": "This is the path of its key.",
    "relay_replicas": "Streams that this host makes get so many copies. The default is 3 on a cluster, else 1.",
}

VARIABLES = {
    "AGENTMAIL_NAME": "A command acts under this name. `@user` is the person.",
    "AGENTMAIL_DIR": "This folder is the store.",
    "AGENTMAIL_CACHE": "The binary unpacks itself here, and tries no other folder.",
    "AGENTMAIL_DESKTOP": "With `off`, no notice goes to the desktop.",
    "AGENTMAIL_CONSOLE": "With `off`, a command on Windows does not record its console for wakes.",
    "AGENTMAIL_DEBUG": "With `1`, a fault in agentmail itself shows its traceback.",
    "AGENTMAIL_RELEASE": "The install scripts take the files from this URL or folder.",
}
