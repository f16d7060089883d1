"""What differs on macOS, as far as another system can show it. No command here is ever run."""

import asyncio
import fcntl
import json
import os
import resource
import struct
import subprocess
import sys
from types import SimpleNamespace

import pytest

from hushtrail import files
from hushtrail.agents import hook_files
from hushtrail.daemon import listener
from hushtrail.home.config import load_config
from hushtrail.home.layout import Home
from hushtrail.transport import link, outages
from tests.policy.support import run


@pytest.fixture
def darwin(monkeypatch):
    for module in (files, link, listener, outages):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="darwin", byteorder="little"))


@pytest.mark.parametrize("linked", ["opt/python@3.11/bin", "Cellar/python@3.11/3.11.1/bin", "bin"])
def test_the_hook_outlasts_a_patch_upgrade_of_homebrews_python(box, monkeypatch, linked):
    brew, venv = box.folder / "homebrew", box.folder / "venv"
    for folder in (brew / "opt", brew / "bin", venv / "bin"):
        folder.mkdir(parents=True)
    real = os.path.realpath(sys.executable)

    def pour(version):
        keg = brew / "Cellar" / "python@3.11" / version
        (keg / "bin").mkdir(parents=True)
        (keg / "bin" / "python3").write_text(f'#!/bin/sh\nexec {real} "$@"\n')
        (keg / "bin" / "python3").chmod(0o755)
        for name, target in {"opt/python@3.11": keg, "bin/python3": keg / "bin/python3"}.items():
            (brew / name).unlink(missing_ok=True)
            (brew / name).symlink_to(target)
        return keg

    old = pour("3.11.1")
    (venv / "bin" / "python").symlink_to(brew / linked / "python3")
    box.cli("setup", "--agent", "claude-code")
    ours = SimpleNamespace(executable=f"{venv}/bin/python", prefix=str(venv), base_prefix=str(old))
    monkeypatch.setattr(hook_files, "sys", ours)
    command = hook_files.command(box.home, "claude-code")
    pour("3.11.2")
    old.rename(box.folder / "gone")

    payload = json.dumps(box.claude("UserPromptSubmit", prompt="Go.")).encode()
    subprocess.run(command, shell=True, input=payload, env=box.env, check=True)
    assert str(brew) in command and box.events(of="user.prompt")


@pytest.mark.parametrize("is_known", [True, False], ids=["local disk", "network disk"])
def test_the_drive_is_asked_to_flush(darwin, monkeypatch, tmp_path, is_known):
    asked = []

    def control(_, request):
        asked.append(request)
        if not is_known:
            raise OSError(45, "Operation not supported")

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda _: asked.append("fsync"))
    files.write_durably(tmp_path / "key", b"k")
    assert asked == ([51] if is_known else [51, "fsync"]) * 2  # the file, and its folder
    outages.note(str(tmp_path), "codex", "s1")
    assert asked[-2:] == ["fsync", 51]


def test_the_peer_is_read_from_an_xucred(darwin):
    xucred = struct.pack("<IIh2x16I", 0, 501, 1, *[20] * 16)
    peer = SimpleNamespace(getsockopt=lambda *asked: {(0, 1, len(xucred)): xucred}[asked])
    assert listener._peer_uid(peer) == 501


def test_the_limit_on_open_files_is_raised_as_far_as_macos_allows(darwin, monkeypatch):
    given, unlimited = [], 2**63 - 1
    monkeypatch.setattr(resource, "getrlimit", lambda _: (256, unlimited))
    monkeypatch.setattr(resource, "setrlimit", lambda _, limits: given.append(limits))
    assert listener.room_for_connections() == 4096 and given == [(10240, unlimited)]


def test_a_home_too_long_for_a_socket_is_reached_over_loopback(darwin, monkeypatch, box):
    home = Home(box.folder / "Library" / "Application Support" / ("x" * 60))
    home.create()
    monkeypatch.setattr(listener, "room_for_connections", lambda: 8)
    monkeypatch.setattr(files, "sync", os.fsync)

    async def greet(connection):
        connection.send(b"hello")
        await connection.flush()

    def call():
        signer = link.connect(str(home.root), "", 30)
        return signer.receive(), signer.close()

    async def both():
        listening = listener.Listener(home, load_config(home, dev=True), greet)
        await listening.open()
        try:
            return await asyncio.to_thread(call)
        finally:
            listening.close()

    assert asyncio.run(both())[0] == b"hello"


@pytest.mark.parametrize(
    "command",
    [
        "CLAUDE --safe-mode",
        "RM ~/.Claude/Settings.json",
        "rm /System/Volumes/Data/home/dev/.claude/settings.json",
        "rm -r /Private/etc/codex",
    ],
)
def test_another_name_for_the_same_file_is_no_way_around_a_rule(command):
    assert run(command).decision == "deny"
