"""ADBC's Flight SQL driver."""

import concurrent.futures
import datetime
import decimal

import pyarrow as pa
from adbc_driver_flightsql import DatabaseOptions, dbapi

import harness
import oracle
from harness import rows_of


class ADBC(harness.Case):
    def connect(self, uri=f"grpc://{harness.FLIGHT}", options=None):
        db = self.enterContext(dbapi.connect(uri, db_kwargs=options, autocommit=True))
        return db, self.enterContext(db.cursor())

    def setUp(self):
        self.db, self.cursor = self.connect()

    def ask(self, query, parameters=None):
        self.cursor.execute(query, parameters)
        return self.cursor.fetch_arrow_table()

    def test_every_table(self):
        self.assert_every_table(lambda name: self.ask(oracle.select(name)))

    def test_every_table_compressed(self):
        for codec in "zstd", "lz4":
            with self.subTest(codec):
                _, self.cursor = self.connect(options={DatabaseOptions.RPC_CALL_HEADER_PREFIX.value + "tablewire-compression": codec})
                self.assert_every_table(lambda name: self.ask(oracle.select(name)))

    def test_empty_result(self):
        table = self.ask("SELECT name, semi_major_axis FROM celestial_body WHERE 0")
        self.assertEqual(pa.schema({"name": pa.utf8(), "semi_major_axis": pa.float64()}), table.schema)
        self.assertEqual([], rows_of(table))

    def test_parameters(self):
        for values in (-(2**63), 0.1, "Zoë'; --", b"\0\xff", None), (1, 2.0, "", b"", "again"):
            self.assert_rows([values], rows_of(self.ask("SELECT ?, ?, ?, ?, ?", values)))
        named = pa.record_batch({"a": [1], "b": [2]})  # the driver refuses a dict
        self.assert_rows([(2, 1)], rows_of(self.ask("SELECT :b, :a", named)))
        others = True, datetime.datetime(2024, 2, 29, 12), decimal.Decimal("1.25")
        self.assert_rows([(1, "2024-02-29 12:00:00", 1.25)], rows_of(self.ask("SELECT ?, ?, ?", others)))
        with self.assertRaisesRegex(dbapi.ProgrammingError, "no value"):
            self.ask("SELECT ?, ?", [1])

    def test_date_parameter_matches_sqlites_dates(self):
        self.assert_rows([(1,)], rows_of(self.ask("SELECT ? = date('2024-02-29')", [datetime.date(2024, 2, 29)])))

    def test_list_of_tables(self):
        objects = self.db.adbc_get_objects().read_all()
        objects.validate(full=True)
        (catalog,) = objects.to_pylist()
        (schema,) = catalog["catalog_db_schemas"]
        listed = {table["table_name"]: table for table in schema["db_schema_tables"]}
        for kind in "table", "view":
            self.assertEqual(oracle.names(kind), sorted(name for name in listed if listed[name]["table_type"] == kind.upper()))
        for name, (columns, _) in oracle.tables().items():
            self.assertEqual(columns, [column["column_name"] for column in listed[name]["table_columns"]])
        self.assertEqual(["key", "value"], self.db.adbc_get_table_schema("metadata").names)
        self.assertEqual(["TABLE", "VIEW"], sorted(self.db.adbc_get_table_types()))
        self.assertEqual("tablewire", self.db.adbc_get_info()["vendor_name"])

    def test_refusals(self):
        with self.assertRaisesRegex(dbapi.ProgrammingError, "no such table: absent"):
            self.ask("SELECT * FROM absent")
        with self.assertRaisesRegex(dbapi.Error, "read"):
            self.ask("DELETE FROM metadata")
        with self.assertRaisesRegex(dbapi.NotSupportedError, "no writes"):
            self.cursor.adbc_ingest("new", pa.table({"n": [1]}))

    def test_late_failure(self):
        self.cursor.execute(harness.failing_at(1_000_000))
        reader = self.cursor.fetch_record_batch()
        self.assertGreater(reader.read_next_batch().num_rows, 0)
        with self.assertRaisesRegex(Exception, "malformed JSON"):
            reader.read_all()

    def test_cancellation_before_the_first_row(self):
        with concurrent.futures.ThreadPoolExecutor() as pool:
            asking = pool.submit(self.ask, harness.silent("ADBC cancels"))
            try:
                self.await_running("ADBC cancels", True)
            finally:
                self.cursor.adbc_cancel()
            self.assertRegex(str(asking.exception()), "(?i)cancel")
        self.await_running("ADBC cancels", False)

    def test_closing_a_cursor_cancels(self):
        with self.db.cursor() as cursor:
            cursor.execute(harness.endless("ADBC leaves"))
            self.assertEqual((bytes(1000),), cursor.fetchone())
            self.await_running("ADBC leaves", True)
        self.await_running("ADBC leaves", False)

    def test_tls_and_tokens(self):
        def ask(credentials):
            _, self.cursor = self.connect(f"grpc+tls://{harness.GUARDED_FLIGHT}", {DatabaseOptions.TLS_ROOT_CERTS.value: harness.CERTIFICATE} | credentials)
            return rows_of(self.ask("SELECT ?", [7]))

        bearer = lambda token: {DatabaseOptions.AUTHORIZATION_HEADER.value: f"Bearer {token}"}
        basic = lambda token: {"username": "anyone", "password": token}
        for credentials in bearer, basic:
            self.assertEqual([(7,)], ask(credentials(harness.TOKEN)))
            self.assertRaisesRegex(dbapi.Error, "UNAUTHENTICATED", ask, credentials("wrong"))
        self.assertRaisesRegex(dbapi.Error, "UNAUTHENTICATED", ask, {})
