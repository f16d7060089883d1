"""Where a hook notes an outage when the home cannot take the note."""

import os
from pathlib import Path

import pytest

from hushtrail.agents import AGENTS
from hushtrail.policy import Call, Places, load_policy
from hushtrail.transport import link, outages, routes


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home that cannot be made, and two spare places."""
    places = tmp_path / "first", tmp_path / "second"
    for place in places:
        place.mkdir()
    monkeypatch.setattr(link, "SPARE_PLACES", tuple(map(str, places)))
    (tmp_path / "file").touch()
    return f"{tmp_path}/file/home"


def test_a_spare_note_is_private_and_is_its_homes_alone(home):
    for _ in range(2):
        outages.note(home, "codex", "s1")
    assert os.stat(link.spare_folders(home)[0]).st_mode & 0o077 == 0
    assert not outages.has_notes(f"{home}2")
    (outage,) = outages.claim(f"{home}/")
    assert outage.missed == 2
    outages.forget(home, outage)
    assert not outages.has_notes(home)


def test_a_spare_note_is_handed_to_a_signer_elsewhere(home):
    route = routes.Route(home, f"{home}.sock")
    assert not route.has_notes_to_hand_over()
    outages.note(route.notes_home, "codex", "s1")
    assert route.has_notes_to_hand_over()


@pytest.mark.parametrize("flaw", ["open to others", "a link", "another user's"])
def test_a_folder_that_is_not_private_is_neither_read_nor_written(home, tmp_path, flaw):
    planted = Path(link.spare_folders(home)[0])
    planted.mkdir(0o700)
    (planted / "gemini.none").touch()
    if flaw == "a link":
        planted.symlink_to(planted.rename(tmp_path / "target"))
    elif flaw == "another user's" and os.geteuid() == 0:
        os.chown(planted, 12345, -1)
    else:
        planted.chmod(0o777)
    outages.note(home, "codex", "s1")
    assert os.listdir(planted) == ["gemini.none"]
    assert [outage.agent for outage in outages.claim(home)] == ["codex"]


def test_the_default_policy_protects_the_spare_places():
    policy = load_policy("default", bytes, AGENTS)
    for folder in link.spare_folders("/home/ada/state"):
        call = Call("Bash", "shell", {"command": f"rm -r {folder}"}, "/work")  # only decided on
        assert policy.decide(call, Places("/home/ada")).rule_ids[0].startswith("tamper.")


def test_with_no_place_left_the_homes_error_is_raised(home, monkeypatch):
    monkeypatch.setattr(link, "SPARE_PLACES", (home,))
    with pytest.raises(FileExistsError):
        outages.note(home, "codex", "s1")
