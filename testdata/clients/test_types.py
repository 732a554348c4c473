"""pyarrow reads every column type and logical type, from "inspect --format arrow"."""

import json
import os
import subprocess
import unittest
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa

UUID = "123e4567-e89b-12d3-a456-426614174000"
NOON = datetime(2024, 2, 29, 12)
UTC_NOON = NOON.replace(tzinfo=timezone.utc)

# A column type, a cell in the JSON form, and the type and value that pyarrow must find.
SCALARS = [
    ("INT", -(2**31), pa.int32(), -(2**31)),
    ("LONG", 2**63 - 1, pa.int64(), 2**63 - 1),
    ("FLOAT", 1.5, pa.float32(), 1.5),
    ("DOUBLE", "-Infinity", pa.float64(), float("-inf")),
    ("BOOLEAN", True, pa.bool_(), True),
    ("TIMESTAMP", 1709208000000, pa.timestamp("ms", "UTC"), UTC_NOON),
    ("STRING", "Zoë 🙂", pa.utf8(), "Zoë 🙂"),
    ("BYTES", "00ff", pa.binary(), b"\0\xff"),
    ("UUID", UUID, pa.utf8(), UUID),
    ("BIG_DECIMAL", "-12.50", pa.utf8(), "-12.50"),
]
PLAIN = SCALARS + [(f"{name}_ARRAY", [cell, cell], pa.list_(kind), [value, value]) for name, cell, kind, value in SCALARS] + [
    ("JSON", '{"a":1}', pa.utf8(), '{"a":1}'),
    ("MAP", {"a": 1}, pa.utf8(), '{"a":1}'),
    ("OBJECT", {"type": 1, "bytes": "00ff"}, pa.utf8(), '{"type":1,"bytes":"00ff"}'),
    ("UNKNOWN", None, pa.null(), None),
]
LOGICAL = [
    ("INT", "date", "2024-02-29", pa.date32(), date(2024, 2, 29)),
    ("INT", "int8", -128, pa.int8(), -128),
    ("INT", "int16", -32768, pa.int16(), -32768),
    ("INT", "uint8", 255, pa.uint8(), 255),
    ("INT", "uint16", 65535, pa.uint16(), 65535),
    ("LONG", "uint32", 2**32 - 1, pa.uint32(), 2**32 - 1),
    ("BIG_DECIMAL", "uint64", 2**64 - 1, pa.uint64(), 2**64 - 1),
    ("BIG_DECIMAL", "decimal(15,2)", "-12.50", pa.decimal128(15, 2), Decimal("-12.50")),
    ("BIG_DECIMAL", "decimal(38,0)", "9" * 38, pa.decimal128(38, 0), Decimal("9" * 38)),
    ("BIG_DECIMAL", "decimal(76,1)", "-" + "9" * 75 + ".9", pa.decimal256(76, 1), Decimal("-" + "9" * 75 + ".9")),
    ("BIG_DECIMAL", "decimal(90,1)", "1.5", pa.utf8(), "1.5"),
]
for unit, time_type in ("s", pa.time32), ("ms", pa.time32), ("us", pa.time64), ("ns", pa.time64):
    stamp = "TIMESTAMP" if unit == "ms" else "LONG"
    LOGICAL += [
        ("LONG", f"time({unit})", "12:00:01", time_type(unit), time(12, 0, 1)),
        ("LONG", f"duration({unit})", "-36:00:01", pa.duration(unit), -timedelta(hours=36, seconds=1)),
        (stamp, f"timestamp({unit})", "2024-02-29T12:00:00", pa.timestamp(unit), NOON),
        (stamp, f"timestamp({unit},Asia/Tokyo)", "2024-02-29T12:00:00Z", pa.timestamp(unit, "Asia/Tokyo"), UTC_NOON.astimezone(ZoneInfo("Asia/Tokyo"))),
    ]
COLUMNS = [({"name": name, "type": name}, *rest) for name, *rest in PLAIN]
COLUMNS += [({"name": logical, "type": name, "logical": logical}, *rest) for name, logical, *rest in LOGICAL]


def tablewire(stdin, *args):
    return subprocess.run([os.environ["TABLEWIRE"], *args], input=stdin, stdout=subprocess.PIPE, check=True).stdout


class Types(unittest.TestCase):
    def test_every_type(self):
        # The longest has several batches.
        for present in [], [True], [False], [True, False, True] * 2000:
            rows = [[cell if here else None for _, cell, _, _ in COLUMNS] for here in present]
            encoded = tablewire(json.dumps({"schema": [c[0] for c in COLUMNS], "rows": rows}).encode(), "encode", "-")
            table = pa.ipc.open_stream(tablewire(encoded, "inspect", "-", "--format", "arrow")).read_all()
            table.validate(full=True)
            for column, _, kind, value in COLUMNS:
                with self.subTest(column["name"], rows=len(present)):
                    got = table[column["name"]]
                    self.assertEqual(kind, got.type)
                    self.assertTrue([value if here else None for here in present] == got.to_pylist(), got[:3])
