"""Keep a tmux server and the mock model in a loopback-only namespace until standard input ends.

It prints one JSON line, with the command for the agent's interactive screen and its environment.
`tests/support/screen.py` types into that screen.
"""

from __future__ import annotations

import argparse
import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import isolation
import processes
import rig
import script
from agents import AGENTS, DUMMY_KEY, Launch
from mock_model import Mock
from player import Player
from turn import Reply, Request

HEADLESS = ("--print", "exec", "--skip-git-repo-check", "run")


class Conversation(Player):
    """Plays the script, among those in a folder, whose prompt was typed last."""

    def __init__(self, folder: Path, cwd: Path) -> None:
        super().__init__(script.Script(script.Thread("", (), "Done."), {}), cwd)
        self._folder = folder
        self._players: dict[Path, tuple[str, Player]] = {}

    def reply(self, request: Request, call_prefix: str) -> Reply:
        for path in set(self._folder.glob("*.json")) - set(self._players):
            loaded = script.load(path)
            self._players[path] = loaded.main.prompt, Player(loaded, self._cwd)
        for text in reversed(request.user_texts if request.tools else []):
            players = list(self._players.values())
            prompt, player = max(players, key=lambda p: text.rfind(p[0]), default=("\0", self))
            if prompt in text:
                return player.reply(request, call_prefix)
        return super().reply(request, call_prefix)


def skip_first_questions(agent: str, home: Path, cwd: Path) -> None:
    """Leave the answers that a person gives on the first start."""
    if agent == "claude-code":
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [DUMMY_KEY]},
            "projects": {str(cwd): {"hasTrustDialogAccepted": True}},
        }
        (home / ".claude.json").write_text(json.dumps(state))
    elif agent == "codex":
        with (home / ".codex" / "config.toml").open("a") as config:
            config.write(f'\n[projects.{json.dumps(str(cwd))}]\ntrust_level = "trusted"\n')


def serve(args: argparse.Namespace) -> None:
    isolation.require_scratch(args.home, args.cwd, dict(args.env))
    isolation.enter_loopback_namespace()
    rig.lay_out(args.home, args.cwd, {})
    mock = Mock(Conversation(args.scripts, args.cwd), rig.MOCK_PORT)
    threading.Thread(target=mock.serve_forever, daemon=True).start()
    env = rig.environment(args, mock.url) | {"TERM": "xterm-256color"}
    agent = AGENTS[args.agent]
    binary = str(args.npm_prefix / "node_modules" / ".bin" / agent.binary)
    argv = agent.prepare(Launch(binary, args.home, args.cwd, env, None, approve=True, trust=True))
    skip_first_questions(args.agent, args.home, args.cwd)
    tmux = ["tmux", "-f", "/dev/null", "-S", str(args.home / "tmux")]
    start = ["start-server", ";", "set", "-s", "exit-empty", "off"]
    subprocess.run([*tmux, *start], cwd=args.cwd, env=env, check=True)
    command = [word for word in argv if word not in HEADLESS]
    print(json.dumps({"tmux": tmux, "command": command, "env": env}), flush=True)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # or an adopted signer that ended looks alive
    sys.stdin.read()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", choices=AGENTS)
    for folder in ("--npm-prefix", "--home", "--cwd", "--scripts"):
        parser.add_argument(folder, type=lambda text: Path(text).resolve(), required=True)
    parser.add_argument("--env", type=lambda text: text.split("=", 1), action="append", default=[])
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    processes.adopt_orphans()
    try:
        serve(parser.parse_args())
    finally:
        processes.end_descendants()


if __name__ == "__main__":
    main()
