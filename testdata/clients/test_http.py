"""curl and urllib fetch, and Python's csv and json, and pyarrow, read."""

import csv
import gzip
import http.client
import io
import json
import subprocess
import urllib.error
import urllib.request

import pyarrow as pa

import harness
import oracle

URL = f"http://{harness.HTTP}/query"
FORMATS = "json", "ndjson", "csv", "arrow"
VERSIONS = {"1.1": "--http1.1", "2": "--http2-prior-knowledge"}
ENCODINGS = "identity", "gzip", "zstd"


def curl(query, url, *flags):
    """Returns the process, whose last line of stderr has the status, the HTTP version and the encoding."""
    facts = "%{stderr}%{http_code} %{http_version} %header{content-encoding}"
    return subprocess.run(["curl", "-q", "-sSf", "--noproxy", "*", "-w", facts, "--data-binary", query, *flags, url], capture_output=True)


def over(version, encoding):
    return VERSIONS[version], "--compressed", "-H", f"Accept-Encoding: {encoding}"


def post(query, form, encoding):
    """Returns the body as a stream."""
    response = urllib.request.urlopen(urllib.request.Request(f"{URL}?format={form}&exact=true", query.encode(), {"Accept-Encoding": encoding}))
    assert response.headers.get("Content-Encoding", "identity") == encoding, response.headers
    if encoding == "zstd":
        return io.BufferedReader(pa.CompressedInputStream(response, "zstd"))
    return gzip.open(response) if encoding == "gzip" else response


def parse(form, body):
    """Returns the column names, if the body has them, and the rows."""
    if form == "arrow":
        table = pa.ipc.open_stream(body).read_all()
        return table.column_names, harness.rows_of(table)
    text = io.TextIOWrapper(body, "utf-8", newline="")
    if form == "csv":
        header, *rows = csv.reader(text, strict=True)
        return header, rows
    if form == "json":
        result = json.load(text)
        return [column["name"] for column in result["schema"]], result["rows"]
    objects = [json.loads(line) for line in text]
    return list(objects[0]) if objects else None, [o.values() for o in objects]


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
                    with post(query, form, "identity") as body:
                        self.assert_table(name, form, body)
                    for version, encoding in ("1.1", "gzip"), ("2", "zstd"):
                        done = curl(query, f"{URL}?format={form}&exact=true", *over(version, encoding))
                        self.assertEqual((0, f"200 {version} {encoding}"), (done.returncode, done.stderr.decode()))
                        self.assert_table(name, form, io.BytesIO(done.stdout))

    def assert_curl_is_cut(self, row, form, version, encoding):
        with self.subTest(form=form, version=version, encoding=encoding):
            done = curl(harness.failing_at(row), f"{URL}?format={form}", *over(version, encoding))
            self.assertGreater(len(done.stdout), row // 2, done.stderr)
            self.assertNotEqual(0, done.returncode)

    def test_failure_at_the_three_millionth_row_fails_curl(self):
        for form in *FORMATS, "datatable":
            self.assert_curl_is_cut(3_000_000, form, "1.1", "identity")
            self.assert_curl_is_cut(3_000_000, form, "2", "zstd")

    def test_failure_at_the_three_millionth_row_fails_python(self):
        for form in FORMATS:
            for encoding in "identity", "gzip":
                with self.subTest(form=form, encoding=encoding), post(harness.failing_at(3_000_000), form, encoding) as body:
                    self.assertRaises((http.client.IncompleteRead, ConnectionError, EOFError), parse, form, body)

    def test_late_failure_in_the_other_pairs_of_version_and_encoding(self):
        for form in *FORMATS, "datatable":
            for version, encoding in ("1.1", "gzip"), ("1.1", "zstd"), ("2", "identity"), ("2", "gzip"):
                self.assert_curl_is_cut(1_000_000, form, version, encoding)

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
