"""The signer's user, and the folders that belong to it."""

import os
from pathlib import Path
from typing import NamedTuple

from hushtrail.errors import HushtrailError
from hushtrail.home import system
from hushtrail.system import programs
from hushtrail.transport import routes


class Account(NamedTuple):
    uid: int
    gid: int


def find() -> Account | None:
    import pwd  # not at the top: the dev signer imports this module on every platform

    try:
        user = pwd.getpwnam(system.USER)
    except KeyError:
        return None
    if user.pw_uid == 0 or Path(user.pw_dir) != system.SIGNER_HOME.root:
        raise HushtrailError(
            f"there is a user {system.USER} whose home is not {system.SIGNER_HOME.root}, or whose "
            "uid is 0. It would hold the keys, so rename or remove it first."
        )
    return Account(user.pw_uid, user.pw_gid)


def create() -> Account:
    home = str(system.SIGNER_HOME.root)
    advice = f"Add a system user {system.USER} with the home {home}, then run this again."
    options = ("--system", "--user-group", "--no-create-home", "--home-dir", home)
    programs.run("useradd", *options, "--shell", "/usr/sbin/nologin", system.USER, advice=advice)
    if account := find():
        return account
    raise HushtrailError(f"useradd did not add the user. {advice}")


def provide_folder(folder: Path, mode: int, owner: Account) -> None:
    folder.mkdir(mode, exist_ok=True)
    os.chown(folder, *owner)
    folder.chmod(mode)


def become_signer() -> None:
    """Started by root, as where no systemd does it: make the socket's folder, then give up root."""
    uid = routes.system_signer()[1]
    if os.geteuid() == 0:
        account = find()
        if account is None or account.uid != uid:
            message = f"{system.CLIENT_FILE} does not name the uid of the user {system.USER}."
            raise HushtrailError(f"{message} {system.MIGRATE}")
        provide_folder(system.SOCKET.parent, 0o755, account)
        os.chdir("/")
        os.setgroups([])
        os.setgid(account.gid)
        os.setuid(account.uid)
    elif os.geteuid() != uid:
        message = "this machine is in system mode, where the one signer runs under its own user."
        raise HushtrailError(f"{message} {system.how_to_start()}", "forbidden")
