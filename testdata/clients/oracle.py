"""What SQLite itself says that a database holds. As a program, it prints that for the Go and Java clients."""

import contextlib
import functools
import json
import os
import pathlib
import sqlite3
import struct
import sys


def select(name):
    return f'SELECT * FROM "{name}"'


def connect():
    return contextlib.closing(sqlite3.connect(pathlib.Path(os.environ["PROJ_DB"]).absolute().as_uri() + "?mode=ro", uri=True))


def names(kind):
    with connect() as db:
        found = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = ? AND name NOT GLOB 'sqlite_*'", [kind])]
    assert found, f"the database has no {kind}"
    return sorted(found)


def unify(values):
    """Gives a column one type, by the rules under "Column types" in docs/command.md."""
    kinds = {type(v) for v in values if v is not None}
    if len(kinds) <= 1:
        return list(values)
    if kinds == {int, float} and all(abs(v) <= 2**53 for v in values if type(v) is int):
        convert = float
    elif bytes in kinds:
        convert = lambda v: v if type(v) is bytes else str(v).encode()
    else:
        convert = str
    return [v if v is None else convert(v) for v in values]


@functools.cache
def tables():
    """Returns each table's column names and rows, by its name."""
    found = {}
    with connect() as db:
        for name in names("table"):
            cursor = db.execute(select(name))
            found[name] = [d[0] for d in cursor.description], list(zip(*map(unify, zip(*cursor))))
    return found


def spell(value):
    """Spells a cell with its type, as spell in result_test.go and Ask.java do."""
    match value:
        case None:
            return "null"
        case int():
            return f"long {value}"
        case float():
            return f"double {struct.unpack('q', struct.pack('d', value))[0]}"
        case str():
            return f"text {value}"
        case bytes():
            return f"bytes {value.hex()}"


if __name__ == "__main__":
    spelled = {name: {"columns": columns, "rows": [[spell(v) for v in row] for row in rows]} for name, (columns, rows) in tables().items()}
    sys.stdout.write(json.dumps(spelled))
