import subprocess
import sys

import pytest

from tests.support.fixtures import local  # noqa: F401
from tests.support.postgres import sql
from tests.support.sandbox import Sandbox


@pytest.fixture
def on_postgres(cluster, database):
    """Put a sandbox's store and keyring in the database, with only the signer role."""

    def move(sandbox, more=""):
        address = cluster.url(database, "writer")
        sandbox.configure(f"store: {address}\nkeyring: {address}\n{more}")
        done = sandbox.cli(
            "signer", "migrate", env={"HUSHTRAIL_ADMIN_STORE": cluster.url(database)}
        )
        for name, role in (("writer", "signer"), ("auditor", "reader")):
            if not sql(cluster.url(), f"SELECT 1 FROM pg_roles WHERE rolname = '{name}'"):
                sql(cluster.url(), f"CREATE ROLE {name} LOGIN IN ROLE hushtrail_{role}")
        return done

    return move


@pytest.fixture(params=["sqlite", "postgres"])
def either(request, box):
    """A sandbox on each store in turn."""
    box.configure("")
    if request.param == "postgres":
        request.getfixturevalue("on_postgres")(box)
    return box


@pytest.fixture
def second(tmp_path):
    """Another machine."""
    sandbox = Sandbox(tmp_path / "second")
    yield sandbox
    sandbox.kill_signer()


@pytest.fixture
def serve():
    """Start `signer serve` in a sandbox. Its first line tells whether it is ready or stands by."""
    started = []

    def start(sandbox):
        command = [sys.executable, "-m", "hushtrail", "signer", "serve"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        started.append(subprocess.Popen(command, env=sandbox.env, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()
