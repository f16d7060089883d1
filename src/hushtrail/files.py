"""Write files so that a crash leaves the old bytes or the new, never a mixture."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: Path, mode: int = 0o600) -> Iterator[IO[bytes]]:
    """Give a file to write, which takes path's place if the block ends well."""
    descriptor, staged = tempfile.mkstemp(dir=path.parent, prefix=".hushtrail-")
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            sync(descriptor)
        os.chmod(staged, mode)
        os.replace(staged, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(staged)
    sync_folder(path.parent)


def write_durably(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Make path hold data. A file that already does is left alone."""
    if not path.is_file() or path.read_bytes() != data:
        with replacing(path, mode) as file:
            file.write(data)


def sync(descriptor: int) -> None:
    """On macOS, fsync leaves the bytes in the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # a network file system may not know the request
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """A new or renamed file is only durable once its folder is."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)
