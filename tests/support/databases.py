"""Throwaway PostgreSQL and MariaDB servers on 127.0.0.1."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from sqlalchemy import create_engine, make_url
from sqlalchemy.exc import DBAPIError

PASSWORD = "pa55-of-the-db"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name):
    places = [os.environ["PATH"], "/usr/sbin", *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin")))]
    path = shutil.which(name, path=os.pathsep.join(places))
    if not path:
        pytest.skip(f"{name} is not installed")
    return path


class Server:
    def __init__(self, kind):
        self.kind, self.port, self.folder = kind, free_port(), Path(tempfile.mkdtemp(prefix=f"sitecrawler-{kind}-"))
        self.url = f"{kind}://crawler:{PASSWORD}@127.0.0.1:{self.port}/crawls"
        self._user = "nobody" if os.geteuid() == 0 else None  # neither server runs as root
        if self._user:
            shutil.chown(self.folder, self._user)
        data, port = self.folder / "data", str(self.port)
        if kind == "postgresql":
            self._run([program("initdb"), "-D", data, "-U", "admin", "-E", "UTF8", "-A", "trust", "--no-sync"]).wait()
            (data / "pg_hba.conf").write_text("host all admin 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 md5\n")
            self._command = [program("postgres"), "-D", data, "-p", port, "-h", "127.0.0.1", "-k", self.folder]
            self._admin = f"postgresql+psycopg://admin@127.0.0.1:{port}/postgres"
            setup = [f"CREATE USER crawler PASSWORD '{PASSWORD}'", "CREATE DATABASE crawls OWNER crawler"]
        else:
            # A starting server deletes the temporary tables in its tmpdir, so servers must not share one.
            common = ["--no-defaults", f"--datadir={data}", f"--tmpdir={self.folder}", "--innodb-log-file-size=32M"]
            self._run(
                [program("mariadb-install-db"), *common, "--auth-root-authentication-method=normal", "--skip-test-db"]
            ).wait()
            network = [f"--port={port}", "--bind-address=127.0.0.1", f"--socket={self.folder}/socket"]
            self._command = [program("mariadbd"), *common, *network]
            self._admin = f"mysql+pymysql://root@127.0.0.1:{port}/mysql"
            setup = [
                "CREATE DATABASE crawls",
                f"GRANT ALL ON crawls.* TO crawler@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'",
            ]
        self.start()
        for statement in setup:
            self.ask(statement)

    def _run(self, command):
        with (self.folder.parent / f"{self.folder.name}.log").open("ab") as log:
            return subprocess.Popen(command, user=self._user, cwd=self.folder, stdout=log, stderr=log)

    def ask(self, statement):
        engine = create_engine(make_url(self._admin), isolation_level="AUTOCOMMIT")
        try:
            with engine.connect() as connection:
                result = connection.exec_driver_sql(statement)
                return result.all() if result.returns_rows else None
        finally:
            engine.dispose()

    def start(self):
        self._process = self._run(self._command)
        for _ in range(600):
            try:
                return self.ask("SELECT 1")
            except DBAPIError:
                time.sleep(0.1)
        raise AssertionError(f"{self.kind} did not start; see {self.folder}.log")

    def stop(self):
        self._process.send_signal(signal.SIGINT if self.kind == "postgresql" else signal.SIGTERM)
        self._process.wait()

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)
        Path(f"{self.folder}.log").unlink()
