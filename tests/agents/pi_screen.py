"""Sit at Pi's RPC mode as a person would: run a `!` command, and answer each dialog as it says."""

import json
import subprocess
import sys

command = [sys.argv[1], "--mode", "rpc", "--offline", "--model", "mock/scripted"]
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as pi:

    def send(**fields):
        print(json.dumps(fields), file=pi.stdin, flush=True)

    send(type="bash", command="echo typed; exit 4")
    is_broken_off = False
    for event in map(json.loads, pi.stdout):
        if event.get("method") == "confirm" and "touch none" in event["message"]:
            is_broken_off = True
            send(type="abort")
        elif event.get("method") == "confirm":
            is_yes = "touch yes" in event["message"]
            send(type="extension_ui_response", id=event["id"], confirmed=is_yes)
        elif event.get("command") in ("bash", "abort"):
            is_broken_off = False
            send(type="prompt", message="Work.")
        elif event["type"] == "agent_end" and not is_broken_off:
            break
    pi.communicate()
