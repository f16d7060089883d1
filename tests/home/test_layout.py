"""The home's folders and files."""

from contextlib import suppress

import pytest

from hushtrail import HushtrailError
from hushtrail.db.sqlite import Sqlite
from hushtrail.files import replacing
from hushtrail.home.layout import Home
from hushtrail.home.version import is_newer


def test_the_default_home_is_under_the_users_own(box, monkeypatch):
    monkeypatch.delenv("HUSHTRAIL_HOME")
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    assert Home.default().root.is_relative_to(box.user_home)


def test_a_home_made_by_hand_is_closed(tmp_path):
    tmp_path.chmod(0o755)
    Home(tmp_path).config.write_text("")
    Home(tmp_path).create()
    assert tmp_path.stat().st_mode & 0o777 == 0o700


def test_a_folder_that_others_use_is_not_closed_to_them(tmp_path):
    (tmp_path / "someone's file").touch()
    tmp_path.chmod(0o1777)
    with suppress(HushtrailError):
        Home(tmp_path).create()
    assert tmp_path.stat().st_mode & 0o777 == 0o777


def test_a_home_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(HushtrailError, match="HUSHTRAIL_HOME"):
        Home(tmp_path / "file").create()


def test_a_failed_replacement_leaves_the_old_bytes_and_nothing_else(tmp_path):
    (path := tmp_path / "file").write_bytes(b"old")
    with pytest.raises(KeyError), replacing(path) as file:
        file.write(b"new")
        raise KeyError
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_a_database_syncs_fully_and_one_from_a_newer_version_is_refused(tmp_path):
    database = Sqlite(tmp_path / "db", "", ["CREATE TABLE a (x);", "CREATE TABLE b (x);"])
    assert database.value("PRAGMA synchronous") == 2
    database.close()
    with pytest.raises(HushtrailError, match="newer Hushtrail"):
        Sqlite(tmp_path / "db", "", ["CREATE TABLE a (x);"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(("0.9.0", "0.10.0"), ("1.0rc1", "1.0"), ("1.0", "1.0.post1"), ("1.0.dev1", "1.0")),
        *(("1.0a2", "1.0rc1"), ("1.0", "1.0.1")),
    ],
)
def test_which_version_is_newer(old, new):
    assert is_newer(new, old) and not is_newer(old, new) and not is_newer(new, new)
