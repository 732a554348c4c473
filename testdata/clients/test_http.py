"""Results, parameters, refusals and credentials over HTTP."""

import io
import json
import subprocess
import urllib.error

import harness
import oracle
from web import FORMATS, URL, VERSIONS, curl, over, parse, post


def as_cell_of(want, form, got):
    """Reads a text format's cell as the type that SQLite has."""
    if type(want) is bytes:
        return bytes.fromhex(got)
    if form == "csv":
        return (got or None) if want is None else type(want)(got)
    return float(got) if type(want) is float and type(got) is int else got


class HTTP(harness.Case):
    def assert_table(self, name, form, body):
        columns, want = oracle.tables()[name]
        header, rows = parse(form, body)
        self.assertEqual(None if form == "ndjson" and not want else columns, header)
        self.assertEqual(len(want), len(rows))
        if form != "arrow":
            rows = [[as_cell_of(a, form, b) for a, b in zip(w, row, strict=True)] for w, row in zip(want, rows)]
        self.assert_rows(want, rows)

    def test_every_table(self):
        for form in FORMATS:
            for name in oracle.tables():
                with self.subTest(form=form, table=name):
                    query = oracle.select(name)
                    with post(query, form, "identity") as response:
                        plain = response.read()
                    self.assert_table(name, form, io.BytesIO(plain))
                    for version, encoding in ("1.1", "gzip"), ("2", "zstd"):
                        done = curl(query, f"{URL}?format={form}&exact=true", *over(version, encoding))
                        self.assertEqual((0, f"200 {version} {encoding}"), (done.returncode, done.stderr.decode()))
                        if done.stdout != plain:  # the same bytes need no second reading
                            self.assert_table(name, form, io.BytesIO(done.stdout))

    def test_long_result_of_numbers_in_arrow(self):
        query, rows = harness.numbers(200_001)
        with post(query, "arrow", "identity") as response:
            self.assert_rows(rows, parse("arrow", io.BytesIO(response.read()))[1])

    def test_parameters(self):
        request = json.dumps({"query": "SELECT ? AS n, :city AS city", "params": [7, {"name": "city", "value": "Zürich"}]})
        done = curl(request, f"{URL}?format=ndjson", "-H", "Content-Type: application/json")
        self.assertEqual({"n": 7, "city": "Zürich"}, json.loads(done.stdout), done.stderr)

    def test_refusal(self):
        with self.assertRaises(urllib.error.HTTPError) as caught:
            post("SELECT * FROM absent", "csv", "identity")
        with caught.exception as response:
            self.assertEqual(400, response.status)
            self.assertIn("no such table: absent", str(json.load(response)))

    def test_leaving_cancels(self):
        for version in VERSIONS.values():
            with subprocess.Popen(["curl", "-q", "-s", "--noproxy", "*", version, "-d", harness.silent("curl leaves"), URL]) as process:
                try:
                    self.await_running("curl leaves", True)
                finally:
                    process.kill()
            self.await_running("curl leaves", False)

    def test_tls_and_tokens(self):
        ask = lambda *flags: curl("SELECT 7 AS n", f"https://{harness.GUARDED_HTTP}/query?format=csv", "--cacert", harness.CERTIFICATE_FILE, *flags)
        for flags, version in (("--oauth2-bearer", harness.TOKEN), "2"), (("--http1.1", "-u", f"anyone:{harness.TOKEN}"), "1.1"):
            done = ask(*flags)
            self.assertEqual((b"n\r\n7\r\n", f"200 {version} "), (done.stdout, done.stderr.decode()))
        for flags in (), ("--oauth2-bearer", "wrong"), ("-u", "anyone:wrong"):
            self.assertIn(b"error: 401", ask(*flags).stderr)

    def test_the_monitor_serves_no_rows(self):
        for path in "/", "/query", "/query?format=csv", "/status", "/metrics":
            self.assertRegex(curl("SELECT 7", f"http://{harness.MONITOR}{path}").stderr, b"error: 40[45]")
