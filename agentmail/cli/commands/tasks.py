"""`agentmail done`, `assign` and `pending`."""

import sys
from typing import Any, cast

from agentmail import durations, text
from agentmail.cli import acting, content, notes, output
from agentmail.cli.commands import send
from agentmail.errors import AgentmailError
from agentmail.identity.caller import identify
from agentmail.identity.panes import Panes
from agentmail.mail import display, task_text
from agentmail.mail.sending import Sender
from agentmail.store import handovers, message, names
from agentmail.store.store import Store


def run_done(
    words: list[str],
    message: str | None = None,
    file: str | None = None,
    data: str | None = None,
    failed: bool = False,
    as_json: bool = False,
) -> None:
    """Close a task, and answer in its thread.

    The answer tells the sender your folder, branch and changed files, so commit first if you mean to.

    Examples:
      agentmail done k3Zt81Qa "ported; the tests pass"
      agentmail done k3Zt81Qa --failed "there is no schema"
    """
    from agentmail.tasks import closing

    store = output.store()
    panes = Panes(store)
    sender = Sender(store, acting.answering(store, panes, words[0]))
    has_text = words[1:] or any(each is not None for each in (message, file, data))
    payload = content.payload(words[1:], message, file, data) if has_text else None
    sent = closing.close(sender, words[0], payload, failed=failed, panes=panes)
    send.report(sent[:1], as_json)
    output.tell(f"note: #{sent[0]['reply_to']} is closed as {sent[0]['outcome']}: {sent[0]['about']}")
    for line in task_text.work_lines(sent[0].get("work")):
        output.tell(line)
    notes.tell_of_delays(sender, panes, sent)


def run_assign(
    words: list[str] | None = None, holder: str | None = None, create: bool = False, as_json: bool = False
) -> None:
    """Give a task to another agent.

    The new holder gets the task and its thread, and learns where the old one's work is. The old one is told to stop
    before it does anything more, and is not woken for that.

    Examples:
      agentmail assign k3Zt81Qa carol
      agentmail assign --from bob carol
    """
    from agentmail.tasks import moving

    *task_ids, name = words or [""]
    if not name or len(task_ids) != (holder is None):
        raise AgentmailError("give a task and its new holder: agentmail assign ID NAME, or assign --from OLD NAME")
    store = output.store()
    panes = Panes(store)
    caller = acting.answering(store, panes, task_ids[0]) if task_ids else identify(store, panes)
    moved = moving.assign(store, caller, name, task_id="".join(task_ids), holder=holder or "", create=create)
    for task_id in moved.ids:
        output.report(as_json, {"id": task_id, "to": moved.to}, f"Task #{task_id} is now with {moved.to}")
    notes.tell_of_delays(Sender(store, caller), panes, moved.sent)


def run_pending(
    everything: bool = False, wait: bool = False, timeout: str | None = None, as_json: bool = False
) -> None:
    """List the team's open tasks and questions.

    A task that has stalled says why. With --wait it exits 1 as soon as a task fails or expires, or if all that are
    left are held behind one that was not done.

    Examples:
      agentmail pending
      agentmail pending --all
      agentmail pending --wait --timeout 1h
    """
    from agentmail.tasks import listing

    if timeout is not None and not wait:
        raise AgentmailError("--timeout goes with --wait")
    store = output.store()
    if wait:
        listing.wait_for_all(store, durations.optional(timeout, "--timeout"))
    found = listing.pending(store, with_closed=everything)
    if as_json:
        output.write("".join(text.json_line(each) + "\n" for each in found), sys.stdout)
    elif found:
        being_read = _being_read(store, found)
        output.write("".join(_entry(each, being_read) for each in found), sys.stdout)
    else:
        output.say("No open tasks or questions")


def _being_read(store: Store, found: list[dict[str, Any]]) -> set[str | None]:
    """Return the ids that have gone out to a model. Their state is `unread` until its next hook."""
    keys = {names.key(each["to"]) for each in found}
    return {message.id_in_name(file) for key in keys for file in handovers.files_in(store, key)}


def _entry(each: dict[str, Any], being_read: set[str | None]) -> str:
    standing = [each["outcome"] or f"open for {durations.spelled(each['age'])}"]
    if each["waits_for"]:
        standing.append(f"held for {', '.join(f'#{task_id}' for task_id in each['waits_for'])}")
    elif each["state"] == "unread" and not each["outcome"] and each["id"] not in being_read:
        standing.append("not read yet")
    if each["stalled"]:
        standing.append(f"stalled: {each['stalled']}")
    kind = "task" if each.get("task") else "question"
    heading = f"{kind} #{each['id']}  {each['from']} -> {each['to']}  {', '.join(standing)}"
    envelope = cast(message.Envelope, each)
    if each["stalled"] and each["waits_for"]:
        heading += "; `agentmail send NAME --task --replaces ID` tries that one again"
    elif each["stalled"] and kind == "task" and not {"to_host", "from_host"} & set(each):
        heading += f"; `agentmail assign {each['id']} NAME` moves it"
    return f"{text.one_line(heading)}\n{display.quote(display.with_body(envelope, display.payload_text(envelope)))}"
