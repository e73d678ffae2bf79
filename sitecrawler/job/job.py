"""Opening a job: its folder, its lock and its database. Also how it names files outside its folder."""

import os
import re
import secrets
import time
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import Connection, inspect

from sitecrawler.errors import UserError, cannot_write
from sitecrawler.invocation import Fix, command_line, setting_name
from sitecrawler.job import engines, migrations, notes
from sitecrawler.job.database import Database, damaged, no_wal
from sitecrawler.job.schema import FORMAT
from sitecrawler.urls.parts import digest

DATABASE_FILE = "job.sqlite"
DERIVED_FILES = ("pages", "files", "mirror", "urls.txt", "failed.txt", "pending.txt", "skipped.csv", "changes.csv")
_SHARED_MARK = "shared-job.txt"
_LONGEST_WAIT_FOR_WORKERS = 60


@dataclass(frozen=True)
class Server:
    """Where a shared job lives."""

    address: str
    password: str | None
    lease: float


class Job:
    def __init__(self, folder: Path, server: Server | None = None) -> None:
        self.folder = folder
        self._lock = FileLock(folder / "job.lock")
        if server:
            if (folder / DATABASE_FILE).exists():
                raise UserError(
                    f"{folder} holds a job of its own.",
                    fix=f"Leave out JOB_DATABASE, or use a new {setting_name('JOBDIR')}.",
                )
            name = Path(os.path.abspath(folder)).name
            prefix = f"{re.sub('[^a-z0-9]', '_', name.lower())[:24]}_{digest(name) & 0xFFFFFFFFFF:010x}_"
            engine = engines.server_engine(server.address, server.password, server.lease)
            label = f"the database {engine.url.database} on {engine.url.host or 'this machine'}"
            self.db = Database(engine, label, "job_" + prefix, server.lease)
        elif (folder / _SHARED_MARK).exists():
            raise UserError(
                f"The job in {folder} is kept in a database server.", fix=f"Add {Fix('JOB_DATABASE', 'URL')} again."
            )
        else:
            self.db = Database(engines.sqlite_engine(folder / DATABASE_FILE), str(folder / DATABASE_FILE))

    def exists(self) -> bool:
        """Whether a crawl was started here. A job of an older format is upgraded, and a newer one is refused."""
        # Connecting would create an empty database and hide a mistyped path.
        if not self.db.shared and not (self.folder / DATABASE_FILE).is_file():
            return False
        found = self.db.read(self._format)
        if found is None:
            return False
        self.db.measure_limits()
        if found != FORMAT:
            self._upgrade(found)
        tables = self.db.read(lambda connection: inspect(connection).get_table_names())
        if missing := set(self.db.schema.metadata.tables).difference(tables):
            raise damaged(self.db.label, f"the table {min(missing)} is missing")
        return True

    def require(self) -> None:
        if not self.exists():
            raise UserError(
                f"There is no crawl in {self.folder}.",
                fix=f"Start one: {command_line('crawl', 'site', Fix('seed', 'URL'), Fix('JOBDIR', self.folder))}",
            )

    def check_folder_is_free(self) -> None:
        """A new job would write over files that have the names of its own."""
        taken = [name for name in DERIVED_FILES if (self.folder / name).exists()]
        if taken and not (self.folder / _SHARED_MARK).exists():
            raise UserError(
                f"{self.folder} has {taken[0]} but no job: {DATABASE_FILE} is missing or damaged.",
                fix=f"Use a new {setting_name('JOBDIR')}.",
            )

    def lock(self) -> None:
        """Take the folder for this process. The system lets go of the lock when the process dies."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            if not self._lock.is_locked:
                self._lock.acquire(timeout=0)
        except Timeout:
            raise UserError(
                f"The job in {self.folder} is in use by another process.", fix="Wait for it to end, or stop it first."
            ) from None
        except NotImplementedError:  # the file system has no locks
            raise no_wal(str(self.folder)) from None
        except OSError as error:
            raise cannot_write(self.folder, error) from None

    def create(self) -> None:
        if not self.db.shared:
            # Where WAL is not to be had SQLite keeps its rollback journal, which is slower but as safe.
            self.db.read(lambda connection: connection.exec_driver_sql("PRAGMA journal_mode = WAL").close())
        self.db.write(self._create_tables, takes_turn=False)
        if self.db.shared:
            self.db.engine.dispose()
        self.db.measure_limits()

    def mark_shared(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / _SHARED_MARK).write_text("This job is kept in the database that JOB_DATABASE names.\n", "utf-8")

    def close(self) -> None:
        self.db.engine.dispose()
        self._lock.release()

    def _create_tables(self, connection: Connection) -> None:
        engines.lock_for_creation(connection)
        self.db.create_tables(connection)
        facts = [(notes.FORMAT, FORMAT), (notes.IDENTITY, secrets.randbits(62))]
        self.db.insert(connection, self.db.schema.meta, [{"name": name, "value": str(value)} for name, value in facts])

    def _format(self, connection: Connection) -> object:
        tables = set(inspect(connection).get_table_names())
        found = self.db.get(connection, notes.FORMAT) if self.db.schema.meta.name in tables else None
        if found is None and tables and not self.db.shared:
            raise damaged(self.db.label, "it has no format version")
        return found

    def _upgrade(self, found: object) -> None:
        if found not in (1, migrations.HALF_WAY, 2):
            raise UserError(
                f"The job in {self.folder} has the newer format {found}; this sitecrawler reads format {FORMAT}.",
                fix="Upgrade sitecrawler.",
            )
        self.db.on_wait(f"Upgrading the job to format {FORMAT}. Older releases will no longer open it.")
        was_locked = self._lock.is_locked
        if not was_locked:
            self.lock()
        try:
            time.sleep(min(migrations.seconds_until_workers_expire(self.db), _LONGEST_WAIT_FOR_WORKERS))
            migrations.migrate(self.db, self.folder)
        finally:
            if not was_locked:
                self._lock.release()


def relative_to(folder: Path, path: str | Path) -> str:
    """How the job names a file outside it, so that the two can be moved together and used from anywhere."""
    try:
        return Path(os.path.relpath(os.path.realpath(path), os.path.realpath(folder))).as_posix()
    except ValueError:  # another drive
        return os.path.realpath(path)


def found_from(folder: Path, name: str) -> str:
    """The path that `relative_to` gave this name."""
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))


def is_plain_path(uri: str) -> bool:
    """One letter before a colon is a Windows drive, not a scheme."""
    return not re.match(r"[a-z][a-z0-9]+:", uri)
