"""An SQLite, or a folder, on which a job cannot work."""

import sqlite3

import pytest
from sqlalchemy import event

from sitecrawler.errors import UserError
from sitecrawler.job.job import Job


def test_an_sqlite_that_is_too_old_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.31.1")

    with pytest.raises(UserError, match=r"3\.31\.1, and a job needs 3\.35"):
        Job(tmp_path)


def test_without_shared_memory_a_job_works_with_a_rollback_journal(tmp_path):
    job = Job(tmp_path)

    @event.listens_for(job.db.engine, "do_connect")
    def connect(dialect, record, arguments, options):
        return sqlite3.connect(f"file:{arguments[0]}?vfs=unix-dotfile", uri=True)  # this one cannot do WAL

    job.create()
    job.db.remember("note", 1)

    assert job.db.recall("note") == 1
    assert job.db.read(lambda connection: connection.exec_driver_sql("PRAGMA journal_mode").scalar()) == "delete"
    job.close()


def test_a_folder_that_cannot_map_the_wal_s_index_gets_advice(tmp_path):
    job = Job(tmp_path)

    @event.listens_for(job.db.engine, "do_execute")
    def fail(*_):
        error = sqlite3.OperationalError("disk I/O error")
        error.sqlite_errorcode = sqlite3.SQLITE_IOERR_SHMMAP
        raise error

    with pytest.raises(UserError, match="local disk"):
        job.create()
