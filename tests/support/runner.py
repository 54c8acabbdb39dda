"""A stand-in for an agent CLI's process: it runs what it is asked to, as its own children, and says how that went."""

import json
import os
import subprocess
import sys
import threading


def serve(request):
    done = subprocess.run(
        request["command"], input=request["stdin"], env=os.environ | request["env"], capture_output=True, text=True
    )
    with open(request["answer"] + ".part", "w", encoding="utf-8") as answer:
        json.dump([done.returncode, done.stdout, done.stderr], answer)
    os.rename(answer.name, request["answer"])


if sys.argv[1:2] == ["queue"]:
    with open(os.path.expanduser("~/queued"), "a", encoding="utf-8") as queued:
        print(json.dumps(sys.argv[2:]), file=queued)
    sys.exit("no such thread" if os.path.exists(os.path.expanduser("~/queue-fails")) else 0)
for line in sys.stdin:
    thread = threading.Thread(target=serve, args=[json.loads(line)])
    thread.start()
    if "--in-turn" in sys.argv:
        thread.join()
