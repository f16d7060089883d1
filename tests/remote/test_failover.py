"""Two signers on one PostgreSQL database, and callers that know both addresses."""

import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

import hushtrail
from tests.remote.company import Company
from tests.support.load import CLIENTS
from tests.support.postgres import sql
from tests.support.sandbox import eventually


@pytest.fixture
def writer(company, cluster, database):
    url = cluster.url(database)
    company.set_up(f"store: {url}\nkeyring: {url}\ntokens: {company.folder}/shared")
    company.cli("signer", "migrate")
    return company.start()


@pytest.fixture
def standby(writer, tmp_path):
    second = Company(tmp_path / "standby", writer.ca)
    second.configure(writer.home.config.read_text())
    shutil.copytree(writer.home.keys, second.home.keys, dirs_exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        second.address = f"https://127.0.0.1:{free.getsockname()[1]}"
    second.launch()
    eventually(lambda: "Standing by" in second.log.read_text())
    yield second
    second.kill()


@pytest.mark.faults
def test_killing_the_writer_under_load_loses_and_doubles_nothing(hooked, writer, standby, use):
    def work(worker):
        with client.run("bot") as run:
            for number in range(40):
                if (worker, number) == (0, 20):
                    writer.kill()
                run.decide(f"c{number}", "Bash", {"command": "ls"})

    both = {"HUSHTRAIL_SIGNER": f"{writer.address},{standby.address}"}
    use(writer.access(writer.token()) | both)
    hooked.hook(hooked.claude("UserPromptSubmit", prompt="before"))
    with hushtrail.Client() as client, ThreadPoolExecutor(CLIENTS) as workers:
        list(workers.map(work, range(CLIENTS)))
    hooked.hook(hooked.claude("UserPromptSubmit", prompt="after"))
    hooked.hook(hooked.claude("SessionEnd", reason="other"))
    hooks, *programs = hooked.json("runs")
    assert [(run["calls"], run["gaps"]) for run in programs] == [(40, 0)] * CLIENTS
    assert len(hooked.events(hooks["run_id"], of="user.prompt")) == 2
    standby.cli("verify", "--ledger")


def test_health_is_true_to_the_store(writer, cluster, database):
    def health_becomes(status):
        eventually(lambda: writer.ask("GET", "/healthz")[0] == status)
        assert writer.metrics()["hushtrail_store_up"] == (status == 200)

    def set_read_only(value):
        sql(cluster.url(), f"ALTER DATABASE {database} SET default_transaction_read_only = {value}")
        its_own = f"FROM pg_stat_activity WHERE datname = '{database}'"
        sql(cluster.url(), f"SELECT pg_terminate_backend(pid, 5000) {its_own}")

    health_becomes(200)
    set_read_only("on")
    health_becomes(503)
    assert str(cluster.folder).encode() not in writer.ask("GET", "/healthz")[1]
    set_read_only("off")
    health_becomes(200)
