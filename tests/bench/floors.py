"""The least that each job could take on this machine, measured in the same run."""

import subprocess
import sys

import apsw

from tests.bench.corpus import embedder
from tests.bench.kit import Times, timed


def _started(runs, *arguments):
    return timed(
        lambda _: subprocess.run([sys.executable, *arguments], input="", capture_output=True), range(runs)
    )


def bare_python(runs):
    return _started(runs, "-IS", "-c", "pass")


def importing_typer():
    return _started(30, "-c", "import typer")


def embedding(texts):
    return timed(embedder().windows, texts)


def embedding_and_commit(texts, folder):
    """One durable SQLite insert on top of the model."""
    database = apsw.Connection(str(folder / "floor.db"))
    database.execute("PRAGMA journal_mode = wal; PRAGMA synchronous = FULL; CREATE TABLE t (text)").fetchall()
    commits = timed(lambda text: database.execute("INSERT INTO t VALUES (?)", (text,)), texts)
    database.close()
    return Times(map(sum, zip(embedding(texts), commits, strict=True)))
