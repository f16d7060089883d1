"""Runs from before lines were fingerprinted."""

from hushtrail.authorship.blame import Blamer
from hushtrail.authorship.repository import Repository
from hushtrail.protocol import requests
from hushtrail.signer import edits
from hushtrail.store.store import Store
from tests.authorship.support import Project, text


def test_a_damaged_item_is_passed_over_and_named(local, monkeypatch):
    project = Project(local.box.project, local)
    with monkeypatch.context() as older:
        older.setattr(edits, "note_call", lambda *_: None)
        sound, damaged = project.writes("a.py", text("a")), project.writes("b.py", text("b"))
    last = str(local.do(lambda dispatcher: dispatcher.storage.store.runs.next_number()))
    local.do(lambda each: each.storage.store.set_meta("last_run_without_fingerprints", last))
    seq, item = local.records(damaged)[3]["seq"], Store.item
    monkeypatch.setattr(Store, "item", lambda store, n: b"x" * 40 if n == seq else item(store, n))

    for _ in range(2):
        blamer = Blamer(local, Repository(project.root))
        assert [line.run_id for line in blamer.file(project.root / "a.py")] == [sound] * 4
        assert blamer.damaged == {damaged: 3}
    assert not local.call(requests.FindEdits(["a.py"], "", 0), caller=local.stranger()).damaged
