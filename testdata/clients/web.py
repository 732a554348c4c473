"""curl and urllib fetch, and Python's csv and json, and pyarrow, read."""

import csv
import gzip
import io
import json
import subprocess
import urllib.request

import pyarrow as pa

import harness

URL = f"http://{harness.HTTP}/query"
FORMATS = "json", "ndjson", "csv", "arrow"
VERSIONS = {"1.1": "--http1.1", "2": "--http2-prior-knowledge"}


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
