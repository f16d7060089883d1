import os
import sqlite3
from contextlib import closing

import pytest

import hushtrail
from hushtrail.protocol import requests, steps


def test_all_that_mentions_a_customer_is_previewed_and_then_erased(box):
    with hushtrail.Client() as client:
        for text in ("Refund Jane Roe", "Fix the build"):
            with client.run("shop") as run:
                run.prompt(text)
                run.observe(os.urandom(300_000).hex())
    before, erase = box.json("status")[0], ("signer", "content", "erase", "--grep", "jane roe")
    preview = box.cli(*erase).stdout
    assert "Refund Jane Roe" in preview and "build" not in preview and "--yes" in preview
    assert len(box.json("runs", "--grep", "Jane")) == 1
    box.cli(*erase[:-1], "", "--yes", code=2)
    box.cli(*erase[:-2], "--yes", code=2)
    box.cli(*erase, "--yes")
    assert [run["title"] for run in box.json("runs", "--agent", "shop")] == [None, "Fix the build"]
    box.cli("down")
    assert before["vault_bytes"] - box.json("status")[0]["vault_bytes"] > 250_000
    assert "disk       ledger " in box.cli("status").stdout


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("expires", [False, True])
def test_erasure_and_expiry_give_the_space_back(local, is_old, expires):
    if is_old:
        local.stop()
        with closing(sqlite3.connect(local.home.store)) as db:
            db.executescript("PRAGMA auto_vacuum=NONE; VACUUM")
        local.restart()
    with local.run() as run:
        for _ in range(8):
            run.observe(os.urandom(50_000).hex())

    def on_disk():
        return sum(path.stat().st_size for path in local.home.store.parent.iterdir())

    local.restart()
    before = on_disk()
    local.restart("content: {retention_days: 0.0000001}") if expires else local.erase(run.id)
    assert on_disk() < before - 300_000
    with local.run() as later:
        later.prompt("It goes on")
    assert not local.verify(run.id, later.id).problems


def test_policy_test_takes_filters_and_keeps_the_defaults_apart(box, reader):
    for agent in ("one", "two"):
        run_id = reader.call(requests.Start(agent, "import")).run_id
        uses = [steps.ToolUse(text, "Bash", {"command": text}) for text in ("rm -rf /", "ship it")]
        reader.call(requests.Report(run_id, list(map(steps.Called, uses))))
    (box.project / "draft.yaml").write_text("rules: [{id: ship, decision: ask, command: ship}]")
    test = ("policy", "test", "draft.yaml", "--agent", "one")
    said = box.cli(*test).stdout
    assert "1 of 2 decisions" in said and "1 more differ" in said and "rm -rf" not in said
    assert [each["subject"] for each in box.json(*test, "--rule", "ship")] == ["ship it"]
    assert "flagged in hindsight" in box.cli("show", "last").stdout


def test_usage_goes_by_each_responses_time(box, reader):
    tokens = steps.Tokens("", 1200, 2, 3, 4)
    said = [
        steps.Message("", model="own\x1b", tokens=tokens, occurred_at=f"2026-03-0{day}T12:00Z")
        for day in (1, 5)
    ]
    run_id = reader.call(requests.Start("one", occurred_at="2026-03-01T11:00Z")).run_id
    reader.call(requests.Report(run_id, said))
    (row,) = box.json("usage", "--by", "agent", "--since", "2026-03-03")
    assert (row["agent"], row["input_tokens"], row["cache_write_tokens"]) == ("one", 1200, 4)
    table = box.cli("usage", "--by", "model").stdout.splitlines()
    assert table[1].split() == [r"own\x1b", "2,400", "4", "6", "8", "-"]
