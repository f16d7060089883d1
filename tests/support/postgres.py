"""A throwaway PostgreSQL on a private socket."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.programs import absent


class Cluster:
    def __init__(self):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
        if not found[-1]:
            absent("PostgreSQL is not installed")
        self._programs = Path(found[-1]).parent
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.folder = Path(tempfile.mkdtemp(prefix="hushtrail-pg-"))
        if self._user:
            shutil.chown(self.folder, self._user)
        self._databases = 0
        self._run("initdb", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-locale", "-N")
        self.start()

    def program(self, name):
        return self._programs / name

    def _run(self, program, *args):
        subprocess.run(
            [self.program(program), "-D", "data", *args],
            cwd=self.folder,
            user=self._user,
            env={},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            check=True,
        )

    def start(self):
        # Only the server crashes here, not the machine, so what it has written is never lost.
        options = f"-k {self.folder} -c listen_addresses='' -c fsync=off -c full_page_writes=off"
        self._run("pg_ctl", "-w", "-l", "server.log", "-o", options, "start")

    def crash(self):
        self._run("pg_ctl", "-w", "-m", "immediate", "stop")

    def remove(self):
        self.crash()
        shutil.rmtree(self.folder)

    def url(self, database="postgres", user="postgres"):
        return f"postgresql:///{database}?host={self.folder}&user={user}"

    def new_database(self):
        self._databases += 1
        name = f"test{self._databases}"
        sql(self.url(), f"CREATE DATABASE {name}")
        return name


def sql(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None
