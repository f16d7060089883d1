"""A database behind a relay that stops forwarding."""

import select
import socket
import threading
from contextlib import closing, suppress

import pytest

from hushtrail.db import postgres
from hushtrail.db.database import StorageError


def forward(listener, path, is_cut):
    near = listener.accept()[0]
    with near, socket.socket(socket.AF_UNIX) as far, suppress(OSError):
        far.connect(path)
        while data := (source := select.select([near, far], [], [])[0][0]).recv(65536):
            if not is_cut.is_set():
                (far if source is near else near).sendall(data)


@pytest.mark.parametrize("stalls_in", ["query", "commit"])
def test_a_writer_gives_up_on_a_silent_database(cluster, database, stalls_in):
    is_cut = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = listener, f"{cluster.folder}/.s.PGSQL.5432", is_cut
        threading.Thread(target=forward, args=arguments, daemon=True).start()
        url = f"postgresql://postgres@127.0.0.1:{listener.getsockname()[1]}/{database}"
        with closing(postgres.Postgres(url, "public")) as db:
            with socket.fromfd(db._connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as own:
                assert own.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL) == 2
            db.run("CREATE TABLE rows (log bigint)")
            assert db._connection.patience == 10
            db._connection.patience = 0.2
            is_cut.set()
            with pytest.raises(StorageError) as failure:
                db.value("SELECT 1") if stalls_in == "query" else db.commit()
    assert failure.value.code == "storage_away"
