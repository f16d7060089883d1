"""Reach the system signer, one that the environment names, or the one that was joined.

For those it is on the hook's fast path, and so imports as little as `link` does.
"""

import sys

from . import link
from .environment import REMOTE_FILE, SYSTEM_CLIENT_FILE, has_joined, is_system_mode, variable

if sys.platform == "win32":
    import nt as system
else:
    import posix as system

NOTES_FOLDER = "elsewhere"
JOINED_FOLDER = f"{NOTES_FOLDER}-joined"
CREDENTIALS = ("token", "ca", "cert")  # each also a variable, such as HUSHTRAIL_SIGNER_TOKEN
TOKEN_PREFIX = "hushtrail_"
HOLDER_DIGITS = 8  # these follow the prefix, and are no secret

_OTHERS_WRITE = 0o022


class Refused(OSError):
    """The system signer cannot be used. The message names the cause and the next step."""


def system_signer() -> tuple[str, int]:
    """The socket and the uid that client.json names."""
    try:
        with open(SYSTEM_CLIENT_FILE, "rb") as file:
            status, data = system.fstat(file.fileno()), file.read()
    except OSError as error:
        raise _damaged(f"cannot be read ({error.strerror})") from None
    if status.st_uid != 0 or status.st_mode & _OTHERS_WRITE:
        raise _damaged("can be changed by users other than root")
    stored = _parse_object(data)
    socket, uid = stored.get("socket"), stored.get("uid")
    if not (isinstance(socket, str) and socket.startswith("/") and isinstance(uid, int)):
        raise _damaged("is damaged: it must be JSON that names a socket and a uid")
    return socket, uid


def _damaged(problem: str) -> Refused:
    return Refused(f"{SYSTEM_CLIENT_FILE} {problem}. Run `sudo hushtrail migrate --system`.")


class _JsonOptions:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_int, parse_float, parse_constant = int, float, float


def _parse_object(data: bytes) -> dict[str, object]:
    """Use json's scanner directly: importing json would double the hook's time."""
    import _json

    text = link.to_text(data).removeprefix("\ufeff").strip()
    try:
        value, end = _json.make_scanner(_JsonOptions)(text, 0)  # type: ignore[arg-type]
    except Exception:  # without json loaded, its errors are not even ValueErrors
        return {}
    return value if isinstance(value, dict) and end == len(text) else {}


def given_credentials() -> dict[str, str]:
    token, ca, cert = [variable(f"HUSHTRAIL_SIGNER_{name.upper()}") for name in CREDENTIALS]
    token = token.removeprefix("\ufeff").strip()  # as `$(cat FILE)` gives it
    return {"token": token, "ca": _absolute(ca), "cert": _absolute(cert)}


def _absolute(path: str) -> str:
    """The relay has neither this process's folder nor its environment."""
    if path.startswith("~/"):
        return variable("HOME") + path[1:]
    if not path or path.startswith(("/", "\\")) or path[1:2] == ":":
        return path
    try:
        return f"{system.getcwd()}/{path}"
    except OSError:
        return path


def _holder(token: str) -> str:
    """Gaps must be signed as the identity that has the run, also once its token is replaced."""
    return token[: len(TOKEN_PREFIX) + HOLDER_DIGITS] if token.startswith(TOKEN_PREFIX) else ""


class Route(link.HomeRoute):
    """The way to whichever signer is to be used. In system mode, `named` counts for nothing."""

    def __init__(self, home: str, named: str, *, is_own: bool = False) -> None:
        """`is_own` asks for the home's own signer, even if it has joined another."""
        super().__init__(home)
        self.is_system = is_system_mode()
        self.elsewhere = SYSTEM_CLIENT_FILE if self.is_system else named.removeprefix("unix:")
        self.is_remote = self.elsewhere.lstrip().lower().startswith(("https://", "http://"))
        self.is_joined = not (self.elsewhere or is_own) and has_joined(home)
        if self.is_joined:  # the relay reads the address and the credentials from the home
            self.is_remote, self.elsewhere = True, f"{home}/{REMOTE_FILE}"
            self.credentials = dict.fromkeys(CREDENTIALS, "")
            self.header = "signer=", *[f"{name}=" for name in CREDENTIALS]
            self.notes_home = f"{home}/{JOINED_FOLDER}"
            return
        holder = ""
        if self.is_remote:
            self.credentials = given = given_credentials()
            self.header = f"signer={named}", *[f"{name}={given[name]}" for name in CREDENTIALS]
            holder = _holder(given["token"]) if given["token"] else given["cert"]
        if self.elsewhere:  # each signer's notes have a place, so that none signs another's gaps
            self.notes_home = f"{home}/{NOTES_FOLDER}-{link.checksum(self.elsewhere + holder)}"

    def connect(self, timeout: float) -> link.Link:
        if self.is_remote:  # its relay runs where the notes are
            return link.connect(self.notes_home, "", timeout)
        if not self.is_system:
            return link.connect(self.home, self.elsewhere, timeout)
        socket, uid = system_signer()
        signer = link.connect(self.home, socket, timeout)
        if link.peer_uid(signer.socket) != uid:
            signer.close()
            raise Refused(
                f"the program at {socket} does not run as the signer's user, so nothing was sent. "
                "Stop it, then run `sudo hushtrail migrate --system`."
            )
        return signer

    def has_notes_to_hand_over(self) -> bool:
        if not self.elsewhere or self.is_remote:
            return False
        return any(map(_holds_own_notes, link.note_folders(self.notes_home)))


def _holds_own_notes(folder: str) -> bool:
    try:
        # Under sudo, the home can be another user's.
        return system.stat(folder).st_uid == system.geteuid() and bool(system.listdir(folder))
    except OSError:
        return False
