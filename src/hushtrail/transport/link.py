"""Reach the signer and exchange frames with it.

This is the hook's fast path: `os`, `socket` and `typing` would each cost more than it all.
"""

import _socket
import sys

if sys.platform == "win32":
    import nt as system
else:
    import posix as system

MAX_FRAME = 64 * 1024 * 1024
RUN_FOLDER = "run"
SOCKET_FILE = "signer.sock"
TOKEN_FILE = "signer.token"
MISSED_FOLDER = "missed"
# For notes that the home cannot take: one outlasts a reboot, the other a full or read-only disk.
# Fixed, since a hook and the signer do not share an environment.
SPARE_PLACES: tuple[str, ...] = () if sys.platform == "win32" else ("/var/tmp", "/dev/shm")
CLOSED_MARK = "fails-closed"
HOOK_GREETING = "hook/1"
CLIENT_GREETING = "client/1"
STOP_GREETING = "stop/1"  # to a relay

# The first byte of what the relay sends to a hook.
READ, FACTS, WAIT, ANSWER, ANSWER_AND_STAY, FAILED = b"R", b"F", b"W", b"A", b"S", b"X"
GAPS_SIGNED, EFFECTS, SURVEY = b"G", b"E", b"V"
SHIELD, BUSY = b"H", b"B"
SPOOLED = b"L"  # an answer that no signer has seen, and so no shield either
FAILED_OUTPUT = "FailedOutput"  # the event that the shield's trap in an agent's shell sends

_MAX_SOCKET_PATH = 100  # macOS has room for 104 bytes, and Linux for 108
_SOL_LOCAL, _LOCAL_PEERCRED, _XUCRED_BYTES = 0, 1, 76  # from macOS's sys/un.h and sys/ucred.h
_LARGE_PRIME = 2**64 - 59
_PRIVATE_FOLDER = 0o40700


def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def pack(*words: str) -> bytes:
    return "\0".join(words).encode("utf-8", "surrogateescape")


def unpack(data: bytes) -> list[str]:
    return to_text(data).split("\0")


def frame(body: bytes) -> bytes:
    return len(body).to_bytes(4, "big") + body


def checksum(text: str) -> str:
    return f"{int.from_bytes(pack(text), 'big') % _LARGE_PRIME:x}"


def spare_folders(home: str) -> list[str]:
    name = checksum("/".join([part for part in home.split("/") if part not in ("", ".")]))
    return [f"{place}/hushtrail-missed-{system.geteuid()}-{name}" for place in SPARE_PLACES]


def is_private(folder: str) -> bool:
    """In a shared place, another user may have made the folder, or a link in its name."""
    try:
        status = system.lstat(folder)
    except OSError:
        return False
    return status.st_uid == system.geteuid() and status.st_mode & ~0o7000 == _PRIVATE_FOLDER


def note_folders(home: str) -> list[str]:
    """Where this home's notes of outages may be."""
    return [f"{home}/{MISSED_FOLDER}", *filter(is_private, spare_folders(home))]


def is_too_long(socket_path: str) -> bool:
    return len(pack(socket_path)) > _MAX_SOCKET_PATH


class ShortPath:
    """A name for a socket that fits the system's limit of about 100 bytes."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._folder: int | None = None

    def __enter__(self) -> str:
        if sys.platform != "linux" or not is_too_long(self._path):
            return self._path
        folder, _, name = self._path.rpartition("/")
        self._folder = system.open(folder, system.O_RDONLY)
        return f"/proc/self/fd/{self._folder}/{name}"

    def __exit__(self, *_: object) -> None:
        if self._folder is not None:
            system.close(self._folder)


class Link:
    """A connection to the signer. Every failure is an OSError."""

    def __init__(self, family: int, address: str | tuple[str, int], timeout: float) -> None:
        self.socket = _socket.socket(family, _socket.SOCK_STREAM)
        self._received = bytearray()
        try:
            self.socket.settimeout(timeout)
            self.socket.connect(address)
        except OSError:
            self.close()
            raise

    def send(self, *bodies: bytes) -> None:
        self.socket.sendall(b"".join(map(frame, bodies)))

    def receive(self) -> bytes:
        if not self._received:
            chunk = self.socket.recv(65536)
            if int.from_bytes(chunk[:4], "big") == len(chunk) - 4:  # as nearly every frame comes
                return chunk[4:]
            self._received += chunk
        return self._take(int.from_bytes(self._take(4), "big"))

    def _take(self, size: int) -> bytes:
        while len(self._received) < size:
            chunk = self.socket.recv(65536)
            if not chunk:
                raise ConnectionResetError("the signer closed the connection")
            self._received += chunk
        taken = bytes(self._received[:size])
        del self._received[:size]
        return taken

    def close(self) -> None:
        self.socket.close()


class HomeRoute:
    """The way to a home's own signer, which may be started, and which reads the home's notes."""

    is_system = is_remote = False
    elsewhere = ""
    header: tuple[str, ...] = ()  # what a hook adds to its own

    def __init__(self, home: str) -> None:
        self.home = self.notes_home = home

    def connect(self, timeout: float) -> Link:
        return connect(self.home, "", timeout)

    def has_notes_to_hand_over(self) -> bool:
        return False

    def shield_mark(self, policy: str) -> str:
        """A file that exists while the signer's last word on this policy's shield is `on`."""
        return f"{self.notes_home}/shielded-{checksum(policy)}"

    def said_closed(self) -> bool:
        """Whether the signer's last word on fail_mode was `closed`."""
        return system.access(f"{self.notes_home}/{CLOSED_MARK}", system.F_OK)


def peer_uid(peer: _socket.socket) -> int:
    """Who is at the other end of a Unix socket, as the kernel says. Linux and macOS only."""
    if sys.platform == "darwin":
        credentials = peer.getsockopt(_SOL_LOCAL, _LOCAL_PEERCRED, _XUCRED_BYTES)
    else:
        credentials = peer.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
    return int.from_bytes(credentials[4:8], sys.byteorder)  # the second field of both structs


def connect(home: str, elsewhere: str, timeout: float) -> Link:
    """Connect to the signer at the socket `elsewhere` if one is named, else to the home's own."""
    if elsewhere:
        return _connect_unix(elsewhere, timeout)
    try:
        return _connect_unix(f"{home}/{RUN_FOLDER}/{SOCKET_FILE}", timeout)
    except BlockingIOError:
        raise
    except OSError:
        return _connect_tcp(f"{home}/{RUN_FOLDER}/{TOKEN_FILE}", timeout)


def _connect_unix(path: str, timeout: float) -> Link:
    if not hasattr(_socket, "AF_UNIX"):
        raise ConnectionError("this Python has no Unix sockets")
    with ShortPath(path) as name:
        return Link(_socket.AF_UNIX, name, timeout)


def _connect_tcp(token_file: str, timeout: float) -> Link:
    """Each side shows a token, since another program may have taken a dead signer's port."""
    with open(token_file, "rb") as file:
        words = file.read().split()
    if len(words) != 3 or not words[0].isdigit() or len(words[0]) > 5 or int(words[0]) > 65535:
        raise ConnectionRefusedError("the token file is damaged")  # the next signer writes another
    port, ours, theirs = words
    link = Link(_socket.AF_INET, ("127.0.0.1", int(port)), timeout)
    try:
        link.socket.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        link.send(ours)
        if link._take(len(frame(theirs))) != frame(theirs):
            raise ConnectionRefusedError("another program has the signer's port")
    except OSError:
        link.close()
        raise
    return link
