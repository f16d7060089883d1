import gc
import os
import sys

import pytest

from tests.support.forks import FORKS
from tests.support.forks.sitecustomize import SELDOM
from tests.support.postgres import Cluster
from tests.support.sandbox import Sandbox

sys.dont_write_bytecode = False  # or each worker compiles the source and every test again
gc.set_threshold(*SELDOM)


def pytest_itemcollected(item):
    if item.nodeid.startswith("tests/faults/"):
        item.add_marker("faults")
    if item.path.name.startswith("test_real_agent"):
        item.add_marker("agent")
    if "browser" in item.fixturenames:
        item.add_marker("browser")


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks every imported SDK


@pytest.fixture(scope="session", autouse=True)
def _forks():
    with FORKS.installed():
        yield


@pytest.fixture(autouse=True)
def _fresh_if_marked(request, monkeypatch):
    if request.node.get_closest_marker("fresh"):
        monkeypatch.setattr(FORKS, "is_on", False)


@pytest.fixture
def box(tmp_path, monkeypatch):
    """A sandbox. Clients made in the test's own process use its home too."""
    sandbox = Sandbox(tmp_path)
    for name in list(os.environ):
        if name.startswith(("HUSHTRAIL_", "TRACEKIT_", "JEVLIN_")) and "_TEST_" not in name:
            monkeypatch.delenv(name)
    for name in ("HOME", "HUSHTRAIL_HOME"):
        monkeypatch.setenv(name, sandbox.env[name])
    monkeypatch.setenv("LANG", sandbox.env["LANG"])
    monkeypatch.chdir(sandbox.project)
    yield sandbox
    sandbox.kill_signer()


@pytest.fixture
def hooked(box):
    """A sandbox in which the hook is installed."""
    box.cli("setup", "--agent", "claude-code")
    return box


@pytest.fixture(scope="session")
def cluster():
    started = Cluster()
    yield started
    started.remove()


@pytest.fixture
def database(cluster):
    """The name of an empty database."""
    return cluster.new_database()
