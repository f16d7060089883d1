"""Installing, upgrading and deleting Hushtrail under hooks that are already there."""

import json
import shutil
import subprocess

import pytest

from hushtrail.client import control
from tests.support import wheel
from tests.support.programs import need
from tests.support.session import DENIED, decision_of


@pytest.fixture
def newer(box):
    """An environment in which the installed version reads 99.0."""
    info = box.folder / "newer" / "hushtrail-99.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: hushtrail\nVersion: 99.0\n")
    (info / "RECORD").write_text(f"{info.name}/METADATA,,\n")
    return {"PYTHONPATH": str(info.parent)}


def run_installed(box, tools, *args):
    done = subprocess.run([tools / "hushtrail", *args], env=box.env, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_daemon_gives_way_to_a_newer_client_but_not_to_an_older(alone, newer):
    alone.prompt()
    alone.box.cli("up", env=newer)
    successor = control.status(alone.box.home)
    assert successor.version == "99.0"
    alone.prompt()
    assert len(alone.events("user.prompt")) == 2 and len(alone.run_ids()) == 1
    assert control.status(alone.box.home).pid == successor.pid


def test_hooks_reach_the_newer_version_after_its_setup(alone, newer):
    alone.prompt()
    alone.box.cli("setup", "--agent", "claude-code", env=newer)
    alone.prompt()
    assert control.status(alone.box.home).version == "99.0"


@pytest.mark.fresh
def test_an_upgrade_in_place_and_then_a_deleted_environment(box, reader, tmp_path_factory):
    built = wheel.build(wheel.wheel_folder(tmp_path_factory))
    tools = wheel.light_environment(box.folder / "env", built)
    run_installed(box, tools, "setup", "--agent", "claude-code")
    call = box.claude("PreToolUse", tool_name="Bash", tool_input={"command": DENIED})
    assert decision_of(box.hook(call)) == "deny"

    (metadata,) = tools.parent.glob("lib/*/site-packages/hushtrail-*/METADATA")
    version = control.status(box.home).version
    metadata.write_text(metadata.read_text().replace(f"Version: {version}", "Version: 99.0"))
    assert decision_of(box.hook(call)) == "deny"
    assert control.status(box.home).version == "99.0"

    shutil.rmtree(tools.parent)
    assert "Reinstall it" in box.hook(call)["systemMessage"]
    assert control.status(box.home) is None
    (run,) = reader.runs()
    assert (run.calls, run.gaps) == (2, 1)


def test_a_deleted_home_does_not_break_the_agent(hooked):
    shutil.rmtree(hooked.home.root)
    assert list(hooked.hook(hooked.claude("PreToolUse"))) == ["systemMessage"]
    assert not hooked.home.root.exists()


@pytest.mark.fresh
def test_it_installs_from_a_git_url(box):
    source = wheel.copy_source(box.folder / "source")
    git = [need("git"), "-C", source, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for args in (["init"], ["add", "."], ["commit", "-m", "All"]):
        subprocess.run([*git, *args], env=box.env, check=True, capture_output=True)
    tools = wheel.light_environment(box.folder / "env", f"git+{source.as_uri()}")
    run_installed(box, tools, "setup")
    box.hook(box.claude("UserPromptSubmit", prompt="Hello."))
    assert json.loads(run_installed(box, tools, "runs", "--json"))["records"] == 2
    assert list(tools.parent.glob("lib/*/site-packages/hushtrail/py.typed"))
