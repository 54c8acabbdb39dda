"""The store's files, in format 1. docs/reference/store.md says which of them other programs may rely on.

- `format`: `1`. A newer format is refused, untouched.
- `mailboxes/<name>/<ms>-<pid>-<n>-<id>.json`: unread mail, a file for each message.
- `recipients.jsonl`: a line for each agent, called its entry.
- `bindings.json`, `renames.json`: the name bound to each pane; the last 200 renames, and where the mail for each name
  that was left goes.
- `archive/<day>T<hour>/<minute><second>/`: mail that has left its mailbox, by the UTC time it was sent.
- `receipts/<id in hex>`: for each of those: `state`, `at`, `mailbox`, and its `file` in the archive.
- `quarantine/`: files that are not mail, and damaged lines of `recipients.jsonl`. Never removed.
- `imported/<name>/`: copies of the Go program's mailboxes. Never removed.
- `senders/<name>`: an empty file whose modification time is the last `<ms>` that this sender used. `cleanup` removes
  it, and the loop count, once the agent is gone.
- `keys/<hash>`: what a sender sent under a `--key`. It holds the payload until every copy is delivered, and until then
  `cleanup` keeps the copies that were read.
- `tasks/<id in hex>.json`: each open task or question, with the start of its payload. It is written before the message
  is delivered. An empty file beside it says that a stop has reminded its holder.
- `tasks/change`: a close, a move or a release that is under way: the mail to deliver and the records to save. Whoever
  next takes the lock on the tasks finishes it.
- `outcomes/<id in hex>.json`: the record of a closed task, with its `outcome` and the id of its answer.
- `held/`: the tasks that wait for others, as in a mailbox.
- `mailman.tasks`: how often each holder has been woken, and what each sender has been told.
- `pins.json`: the pinned decisions, and the changes that running agents have yet to be told of.
- `hops/<name>`, `resumed`, `released`: each agent's loop count, the time of the last `resume`, and the ids that it
  released.
- `marks/`: for an unread message, how many workers were handed it, and whether its replacement has been handed over.
- `handed/<name>`: a line for each hand-over of mail, by a hook or by the agent's own fetch, until the model is known to
  have it.
- `long/<id in hex>.txt`: the text of a message that was too long to show a model.
- `relay/<team>/`, `outbox.bell`, `mailman.link`: mail between hosts, a sender's call to the mailman, and the state of
  its connection.
- `host-names.json`: the default host name under which the store first joined each relay team.
- `guard/reservations.json`, `guard/renewals/`: the reservations, and the expiries that their holders' edits have moved.
- `guard/marks/`: a ledger for each agent and checkout, with the files that it has edited. It outlasts the agent by a
  week. The copies of those edits are in git's folder.
- `guard/tries/`, `notices/`: for each live session, what it was refused once, and what it has yet to be told.
- `guard/calls/`, `stashes/`: when each agent's shell commands ran, and whose each entry of git's stash is, for a week.
- `guard/worktrees/`, `conflicts/`: each worktree's uncommitted paths, and for each pair of them what clashes and who
  has been told.
- `waits/`: whose reservations each `reserve --wait` is blocked on.
- `tmp/`, `locks/`: files being written, and empty lock files.
- `origin`: the folder's inode number, written if git does not track the store. A clone or a copy cannot have it right.
- `untracked`: the state of git's index when it was last seen to list nothing in the store but `config.toml` and
  `.gitignore`. While it does list more, no hook hands mail over and nobody is woken.
- `config.toml`: settings.
- `.git`, `.gitignore`: what keeps the store from git.
- `mailman.pid`, `mailman.version`, `mailman.log`, `mailman.holds`, `mailman.stop`, `mailman.auto`: the mailman's pid,
  its version, its log, why each wake is held, a request to stop, and the pid of one that a hook or `run` started.
- `mailman.screens`, `mailman.told`: what the mailman last saw on each screen, and what it has told the person.
- `.paused`: `{"timestamp", "reason"}` while the team is paused.
- `.failed`: `{"timestamp", "error"}` while the team is aborted, with `by` if an agent did that.

A very long `<name>` is cut, and ends in `~` and a hash. The first letter of a Windows device name is written as `%XX`.

Under `relay/<team>/`, which linked stores use as the team `agentmail-links`:

- `outbox/`, `leaving/`, `server/`, `delivered/`, each with `<host>/`: the sender's copy, which moves along these as the
  message does, and to `archive/` once it is read. A batch is one file of JSON lines, with a hard link under each
  message's name.
- `arriving/<name>/`: mail from the server, on its way into a mailbox.
- `seen/<hour>`: the ids that have come, so that a repeat is dropped.
- `owed/<name>/`: a link to each message whose sender has yet to get a receipt.
- `hosts/<host>`: that host's agents, as last heard.

The user's own folder, `~/.local/state/agentmail/` or `%LOCALAPPDATA%/agentmail/`, holds no mail. `sessions/` has a
backup of each live session, `agents/` how each agent was started, `starting/` what a new window is to run, `doors/`
each companion's socket and a note for each session that has no store, `stores/` a list of the stores, `shelters/`
those of stores outside git, `panes/` a record of each `run`, and `hosts/` which store has each relay host name.
"""
