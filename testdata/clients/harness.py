"""The servers that the Go test has started, and checks that every client's tests use."""

import os
import pathlib
import time
import unittest
import urllib.request

import oracle

FLIGHT, HTTP, MONITOR = os.environ["FLIGHT"], os.environ["HTTP"], os.environ["MONITOR"]
# These want TLS and the token.
GUARDED_FLIGHT, GUARDED_HTTP = os.environ["GUARDED_FLIGHT"], os.environ["GUARDED_HTTP"]
TOKEN, CERTIFICATE_FILE = os.environ["TOKEN"], os.environ["CERTIFICATE"]
CERTIFICATE = pathlib.Path(CERTIFICATE_FILE).read_text()

COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


def failing_at(row):
    """Returns a query that ends with "malformed JSON" at a row. A join counts faster than recursion does."""
    return f"""WITH RECURSIVE n(i) AS MATERIALIZED (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT 2000)
        SELECT iif(i < {row}, i, json('{{' || i)) AS i FROM (SELECT a.i * 2000 + b.i + 1 AS i FROM n a CROSS JOIN n b)"""


def endless(mark):
    """Its rows are wide, so that the server's survey of their types ends soon."""
    return f"/* {mark} */ {COUNTING} SELECT zeroblob(1000) AS i FROM n"


def silent(mark):
    """Returns a query that works for ever on its first row."""
    return f"/* {mark} */ {COUNTING} SELECT count(*) FROM n"


def numbers(count):
    """Returns a query whose columns are all numbers, and its rows. The server builds a long one in Arrow's layout."""
    query = f"{COUNTING} SELECT i, iif(i % 7 = 0, NULL, i / 4.0) FROM n LIMIT {count}"
    return query, [(i, i / 4 if i % 7 else None) for i in range(1, count + 1)]


def rows_of(table):
    table.validate(full=True)
    return list(zip(*(column.to_pylist() for column in table.columns)))


class Case(unittest.TestCase):
    def assert_rows(self, want, got):
        """Compares by repr, since 1 == 1.0, and shows only the first difference."""
        for i, (a, b) in enumerate(zip(want, got)):
            if repr(tuple(a)) != repr(tuple(b)):
                self.fail(f"row {i}: want {a!r}, got {b!r}")
        self.assertEqual(len(want), len(got))

    def assert_every_table(self, read):
        """read takes a table's name, and returns a pyarrow table."""
        for name, (columns, rows) in oracle.tables().items():
            with self.subTest(name):
                table = read(name)
                self.assertEqual(columns, table.column_names)
                self.assert_rows(rows, rows_of(table))

    def await_running(self, mark, running):
        """Waits until the server has, or no longer has, the query with this mark."""
        # Less than the server's write timeout, which would end a query that nobody had cancelled.
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            with urllib.request.urlopen(f"http://{MONITOR}/status") as status:
                if (mark.encode() in status.read()) == running:
                    return
            time.sleep(0.01)
        self.fail(f"the query {mark!r} never {'began' if running else 'ended'}")
