"""Real databases, each in a temporary folder and run by an unprivileged user.

As a program, it runs a command with --db and the URL of an empty database of each sort.
"""
import contextlib
import itertools
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg2
import pymysql
from servers import ReservedPort, eventually

PASSWORD = "s3cret-of-the-shop"
AS_USER = ["setpriv", *["--reuid=nobody", "--regid=nogroup", "--clear-groups"] * (os.getuid() == 0), "--pdeathsig=KILL"]
ERRORS = psycopg2.Error, pymysql.Error, sqlite3.Error


class Database:
    """One database of a server. Call it with SQL, and %s for each value."""

    def __init__(self, host, name):
        self.host, self.name, self.url = host, name, host.url(name)

    def __call__(self, text, *values):
        with contextlib.closing(self.host.connect(self.name)) as connection:
            cursor = connection.cursor()
            cursor.execute(text.replace("%s", self.host.placeholder), *[values] * bool(values))
            rows = cursor.fetchall() if cursor.description else []
            return [tuple(cell.decode() if isinstance(cell, bytes) else cell for cell in row) for row in rows]

    def one(self, text, *values):
        ((value,),) = self(text, *values)
        return value


class Host(contextlib.ExitStack):
    placeholder = "%s"

    def __init__(self):
        super().__init__()
        self.home = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="hotshelf-test-")))
        self.port = self.enter_context(ReservedPort()).number
        self.numbers, self.process = itertools.count(), None
        if os.getuid() == 0:
            shutil.chown(self.home, "nobody")
        self.callback(self.kill)

    def run(self, *words):
        subprocess.run([*AS_USER, *map(str, words)], check=True, cwd="/", stdout=subprocess.DEVNULL)

    def is_up(self):
        with contextlib.suppress(*ERRORS):
            self.connect(self.first).close()
            return True
        assert self.process.poll() is None, (self.home / "log").read_text()
        return False

    def start(self):
        with (self.home / "log").open("a") as log:
            self.process = subprocess.Popen([*AS_USER, *map(str, self.words)], cwd="/", stdout=log, stderr=log)
        eventually(self.is_up)
        return self

    def kill(self):
        if self.process:
            self.process.send_signal(self.crash)
            self.process.wait()
            self.process = None

    def create(self):
        name = f"shop{next(self.numbers)}"
        Database(self, self.first)(f"CREATE DATABASE {name}")
        return Database(self, name)


class Postgres(Host):
    first, crash = "postgres", signal.SIGQUIT  # it kills its own processes, and recovers as from a crash

    def __init__(self, *settings):
        super().__init__()
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        (self.home / "password").write_text(PASSWORD)
        self.run(programs / "initdb", "--no-sync", "-U", "shop", "-E", "UTF8", "--locale", "C.UTF-8", "-A", "password",
                 "--pwfile", self.home / "password", "-D", self.home / "data")
        self.words = [programs / "postgres", "-D", self.home / "data", "-p", self.port, "-k", self.home,
                      "-h", "127.0.0.1", "-c", "TimeZone=Asia/Kolkata", *settings]

    def url(self, name):
        return f"postgresql://shop:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def connect(self, name):
        connection = psycopg2.connect(self.url(name))
        connection.autocommit = True
        return connection


class MariaDB(Host):
    first, crash = "mysql", signal.SIGKILL

    def __init__(self):
        super().__init__()
        data = "--no-defaults", f"--datadir={self.home / 'data'}"
        (self.home / "user.sql").write_text(f"GRANT ALL ON *.* TO shop@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n")
        self.run("mariadb-install-db", *data, "--skip-test-db", "--force")
        self.words = ["/usr/sbin/mariadbd", *data, f"--port={self.port}", "--bind-address=127.0.0.1",
                      f"--socket={self.home / 'socket'}", f"--init-file={self.home / 'user.sql'}",
                      "--skip-name-resolve", "--default-time-zone=+05:30"]

    def url(self, name):
        return f"mysql://shop:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def connect(self, name):
        return pymysql.connect(host="127.0.0.1", port=self.port, user="shop", password=PASSWORD, database=name,
                               autocommit=True)


class SQLite(Host):
    """It has no process. While it is "down", another program holds the lock on each of its files."""
    placeholder = "?"

    def __init__(self):
        self.names, self.holders = [], []
        super().__init__()

    def url(self, name):
        return f"sqlite:{self.home / name}"

    def connect(self, name):
        return sqlite3.connect(self.home / name, isolation_level=None, timeout=60)

    def start(self):
        while self.holders:
            self.holders.pop().close()
        return self

    def kill(self):
        self.start()
        self.holders = [self.connect(name) for name in self.names[-1:]]
        for holder in self.holders:
            holder.execute("BEGIN IMMEDIATE")

    def create(self):
        self.names.append(f"shop{next(self.numbers)}.db")
        return Database(self, self.names[-1])


HOSTS = {"sqlite": SQLite, "postgresql": Postgres, "mariadb": MariaDB}

if __name__ == "__main__":
    with contextlib.ExitStack() as stack:
        urls = [stack.enter_context(host()).start().create().url for host in HOSTS.values()]
        flags = [word for url in urls for word in ("--db", url)]
        sys.exit(subprocess.run([sys.argv[1], *flags, *sys.argv[2:]], check=False).returncode)
