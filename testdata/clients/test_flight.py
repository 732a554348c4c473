"""pyarrow's Flight client, which knows nothing of Flight SQL."""

import pyarrow as pa
from pyarrow import flight

import harness
import oracle
from harness import rows_of


def headers(**keys):
    return flight.FlightCallOptions(headers=[(key.replace("_", "-").encode(), value.encode()) for key, value in keys.items()])


class Flight(harness.Case):
    def setUp(self):
        self.client = self.enterContext(flight.connect(f"grpc://{harness.FLIGHT}"))

    def get(self, query, **keys):
        return self.client.do_get(flight.Ticket(query), headers(**keys))

    def test_every_table(self):
        self.assert_every_table(lambda name: self.get(oracle.select(name)).read_all())

    def test_every_table_compressed(self):
        for codec in "zstd", "lz4":
            with self.subTest(codec):
                self.assert_every_table(lambda name: self.get(oracle.select(name), tablewire_compression=codec).read_all())
        with self.assertRaisesRegex(pa.ArrowInvalid, "not zstd or lz4"):
            self.get("SELECT 1", tablewire_compression="rar").read_all()

    def test_long_result_of_numbers(self):
        query, rows = harness.numbers(200_001)
        self.assert_rows(rows, rows_of(self.get(query).read_all()))

    def test_ticket_from_flight_info(self):
        (endpoint,) = self.client.get_flight_info(flight.FlightDescriptor.for_command("SELECT 7")).endpoints
        self.assert_rows([(7,)], rows_of(self.client.do_get(endpoint.ticket).read_all()))

    def test_schema_without_running(self):
        descriptor = flight.FlightDescriptor.for_command(harness.endless("described"))
        self.assertEqual(["i"], self.client.get_schema(descriptor).schema.names)

    def test_empty_result(self):
        table = self.get("SELECT name, semi_major_axis FROM celestial_body WHERE 0").read_all()
        self.assertEqual(pa.schema({"name": pa.utf8(), "semi_major_axis": pa.float64()}), table.schema)
        self.assertEqual([], rows_of(table))

    def test_untyped_null_is_text(self):
        table = self.get("SELECT NULL").read_all()
        self.assertEqual([pa.utf8()], table.schema.types)
        self.assertEqual([(None,)], rows_of(table))

    def test_refusals(self):
        with self.assertRaisesRegex(pa.ArrowInvalid, "no such table: absent"):
            self.get("SELECT * FROM absent").read_all()
        with self.assertRaisesRegex(pa.ArrowException, "pool"):
            self.get("SELECT 1", tablewire_pool="nowhere").read_all()
        with self.assertRaises(flight.FlightTimedOutError):
            self.get(harness.silent("timed"), tablewire_timeoutms="50").read_all()

    def test_late_failure(self):
        reader = self.get(harness.failing_at(1_000_000))
        self.assertGreater(reader.read_chunk().data.num_rows, 0)
        with self.assertRaisesRegex(pa.ArrowException, "malformed JSON"):
            reader.read_all()

    def test_cancellation(self):
        reader = self.get(harness.endless("pyarrow leaves"))
        reader.read_chunk()
        self.await_running("pyarrow leaves", True)
        reader.cancel()
        self.await_running("pyarrow leaves", False)

    def test_tls_and_tokens(self):
        client = self.enterContext(flight.connect(f"grpc+tls://{harness.GUARDED_FLIGHT}", tls_root_certs=harness.CERTIFICATE))
        ask = lambda options: rows_of(client.do_get(flight.Ticket("SELECT 7"), options).read_all())
        self.assertEqual([(7,)], ask(headers(authorization=f"Bearer {harness.TOKEN}")))
        bearer = client.authenticate_basic_token("anyone", harness.TOKEN)
        self.assertEqual([(7,)], ask(flight.FlightCallOptions(headers=[bearer])))
        for options in headers(), headers(authorization="Bearer wrong"):
            self.assertRaises(flight.FlightUnauthenticatedError, ask, options)
        self.assertRaises(flight.FlightUnauthenticatedError, client.authenticate_basic_token, "anyone", "wrong")
