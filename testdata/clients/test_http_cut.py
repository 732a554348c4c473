"""A result that is cut short over HTTP never looks whole."""

import http.client

import harness
from web import FORMATS, URL, curl, over, parse, post


class Cut(harness.Case):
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
