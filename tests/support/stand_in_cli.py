"""A stand-in for Claude Code in a real pane. It runs real hooks, and notes how it was started and what it is told.

Its first line is added by the test. A line that is typed to it is a prompt, and one that starts with ! is a command.
"""

import json
import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

home, words = Path.home(), sys.argv[1:]
conversation = words[words.index("--resume") + 1] if "--resume" in words else str(uuid.uuid4())
transcript = home / f"{conversation}.jsonl"


def note(**fields):
    with (home / "journal").open("a") as journal:
        print(json.dumps({"pid": os.getpid(), **fields}), file=journal)


def hook(name, **fields):
    event = {
        "session_id": conversation,
        "transcript_path": str(transcript),
        "cwd": os.getcwd(),
        "hook_event_name": name,
    }
    variables = os.environ | {"CLAUDE_CODE_ENTRYPOINT": "stand-in"}
    note(began=name)  # a `stop` may come before the hook returns
    ran = subprocess.run(
        ["agentmail", "hook", "claude"], input=json.dumps(event | fields), capture_output=True, text=True, env=variables
    )
    note(hook=name, told=ran.stdout)


def turn(prompt):
    transcript.write_text("{}\n")
    hook("UserPromptSubmit", prompt=prompt)
    if prompt == "ask":
        hook("PermissionRequest", tool_name="Bash", tool_input={"command": "rm -rf build"})
        print("Do you want to proceed?\n❯ 1. Yes\n  2. No\nEsc to cancel")
    if prompt in ("work", "ask"):
        input()
    hook("Stop", last_assistant_message="The lexer is next.")


def end(reason):
    hook("SessionEnd", reason=reason)
    os._exit(0)


if words == ["--version"]:
    sys.exit(print("2.1.999"))
note(words=words, folder=os.getcwd(), conversation=conversation, variables=dict(os.environ))
if (home / "fails").exists() and (home / "fails").read_text() in " ".join(words):
    sys.exit("No conversation found, and no key")
if "--dialog" in words:
    input("Do you trust this folder?\n❯ 1. Yes\n  2. No\nEnter to confirm · Esc to cancel\n")
signal.signal(signal.SIGTERM, lambda *_: end("other"))
hook("SessionStart", source="resume" if "--resume" in words else "startup")
print("The stand-in is up.")
if "--" in words:
    turn(words[-1])
while (line := input()) != "/exit":
    if line.startswith("!"):
        ran = subprocess.run(line[1:], shell=True, capture_output=True, text=True, env=os.environ | {"CLAUDECODE": "1"})
        note(ran=line[1:], code=ran.returncode, output=ran.stdout + ran.stderr)
    else:
        turn(line)
end("prompt_input_exit")
