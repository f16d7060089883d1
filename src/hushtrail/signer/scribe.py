"""A process that signs and commits one group of records while the signer works on the next.

Each group comes with all that it depends on, and is committed whole or not at all. So a scribe that
dies is no worse than a database that went away: a request's ticket tells if it was recorded.
"""

import os
import socket
from pathlib import Path

import msgspec

from hushtrail.db.sqlite import Rows
from hushtrail.evidence.notes import LogKey
from hushtrail.signer.chain import Chain, Tip, Unchained
from hushtrail.store.schema import open_sqlite_file
from hushtrail.store.store import Store
from hushtrail.transport import link
from hushtrail.workers import is_same_installation


class Group(msgspec.Struct, array_like=True):
    seed: bytes  # of the log's key
    tip: Tip
    records: list[Unchained]
    rows: Rows  # whatever else is to be in the same commit


class Pipe(link.Link):
    """Frames over one end of a pair of sockets."""

    def __init__(self, end: socket.socket) -> None:
        self.socket, self._received = end, bytearray()


encode = msgspec.msgpack.Encoder().encode
_decode_group = msgspec.msgpack.Decoder(Group).decode


def _serve(pipe: Pipe) -> None:
    name, log_id, origin = link.unpack(pipe.receive())
    db = open_sqlite_file(Path(name).resolve(strict=True))  # it must never make a new store
    store, chain, seed = Store(db), None, b""
    pipe.send(b"")
    while True:
        group = _decode_group(pipe.receive())
        if chain is None or group.seed != seed:
            if store.meta("log_id") != log_id or store.size() != group.tip.size:
                return  # this is not the file that the signer has open
            chain, seed = Chain(store, log_id, LogKey(origin, group.seed), 0), group.seed
        chain.run_heads.clear()
        chain.move_to(group.tip)
        db.add_rows(group.rows)
        chain.extend(group.records)
        db.run("COMMIT")  # the signer checks that the files are still its own
        pipe.send(encode(chain.tip(chain.run_heads)))


if __name__ == "__main__" and is_same_installation():
    try:
        _serve(Pipe(socket.socket(fileno=0)))
    finally:
        os._exit(0)  # closing the store would touch files that may be a successor's by now
