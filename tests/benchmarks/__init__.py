"""The benchmark. This is the method of its rows.

- wakes: from the API's `send` returning to a stand-in in a real tmux pane getting Enter; 5 rounds.
- the bare write: create, write, `fsync`, link, `fsync` of the folder, unlink, in a Python loop.
- API latency: 500 messages to a receiver that is blocked in another process.
- rates: 9 rounds of 1,000 messages. A batch goes to a `send --batch` that is already running.
- MCP: 300 calls over stdio, outside tmux.
- commands: 30 rounds in a tmux pane, against `python -I -S -c pass`. The hooks are Claude Code's. History is sent and
  read in waves of 1,000, and "none" has the 20 messages that `log -n 20` needs.
- hooks, and commands against `send`: 60 rounds outside tmux, but for the commands. The benchmark runs Claude Code's
  hooks as that CLI does, with the session's companion running. hcom 0.7.31 is timed on `hcom post` with no agent, which
  is its quickest case. With no store, three sessions are live in another repository. The 500 agents are sessions held
  by sleeping processes. `ask` is timed until its question is stored.
- edits and git commands: 60 rounds of Claude Code's hooks, in a team of two and in one of 50. Each teammate has a
  reservation and marks in the same checkout. Before a plain commit, git is asked what is staged.
- a large repository: the median of 5 rounds of eight hooks. The agent and a teammate have each edited 2,500 files, and
  a third has edited 10 in another worktree. What happens to 2,500 edits at once, and each very long command, is timed
  once.
- the MCP server's start: 60 rounds, from starting it as `setup` has a CLI do to its answer to `initialize`.
- `claude -p`: 30 rounds of the real Claude Code against a scripted model that answers at once and calls `true` three
  times, in a HOME from before `setup` and in one from after. A third HOME has our MCP server, and `true` for each of
  our hooks.
- memory and bytes: the real CLIs against the same model. Memory is the proportional set size 5 s after the first turn,
  and a process over 3 MiB counts as an interpreter. Bytes are the growth of the first request's body.
- idle processes: the time that their threads ran in 62 s, from `/proc`, with 100 idle sessions in each store.
- `log --grep` and `cleanup`: 5 searches for words that no message has, against `grep -ri`, and 3 removals of a fresh
  copy of the archive and its receipts.
- the mailman: started by `mailman --daemon`, with 100 panes. `VmRSS` is read 2 s after each of 11 waves of 10,000
  messages has been read, and growth counts from the first. Idle time is 62 s.
- `run`: 2,000 keys, each echoed by `cat` on a bare pty and under `run`. Memory is the proportional set size of the
  wrapper, the session leader and the screen model, after 10 MB of output and 200 looks.
- the relay: both hosts, the server and the sender share the two cores, on loopback. The local baseline has no mailman.
  Rates are 5 rounds of 2,000 single sends, or of a batch of 10,000, until all are durable in the mailbox.
- tasks: 15 rounds of `pending` with 2,000 tasks among 50 idle sessions, in turn with a `send`, and then 124 s of the
  mailman's time.
- `spawn`: 20 rounds for each real CLI, from the command to the scripted model's first request. The baseline opens a
  tmux window with the CLI and a prompt, after `setup` and with a mailman running.
"""
