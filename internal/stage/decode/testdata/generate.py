"""Writes records.json: the tests' records in hex, encoded by other libraries than those that the bridge uses.

    pip install fastavro protobuf grpcio-tools googleapis-common-protos
    python generate.py
"""

import io
import json
import os
import struct
import subprocess
import sys
import tempfile
from datetime import date, datetime, time, timezone
from decimal import Decimal
from pathlib import Path

import fastavro
from google.type import date_pb2

os.chdir(Path(__file__).parent)


def avro(value, *files):
    """Encodes value with the last file's schema, which may use those before it."""
    named = {}
    for file in files:
        schema = fastavro.parse_schema(json.loads(Path(file).read_text()), named)
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, value)
    return out.getvalue()


def avro_records():
    at = datetime(2024, 10, 4, 12, 30, 5, 123456, timezone.utc)
    ada = {"name": "Ada", "home": {"city": "Lyon", "country": "FR"}, "born_in": None, "referrer": None}
    types = {
        "nothing": None, "flag": True, "small": -(2**31), "big": 9007199254740993, "single": 0.1,
        "doubles": [3.0, -0.25, 1e21, 1e-7, float("nan"), float("-inf")],
        "text": 'a "b"\n\\ é 😀', "blob": b"\x00\xff\xfe", "hash": b"abc",
        "counts": {"none": None, 'a"b': 2**63 - 1, "hash": b"xyz"},
        "days": [date(1969, 12, 31), date(1, 1, 1), 2932897],
        "time_ms": time(1, 2, 3, 4000), "time_us": time(23, 59, 59, 999999),
        "at_ms": [at, 0, -1, 2**63 - 1], "at_us": at, "at_ns": 1728045005000000007, "local": 1728045005120,
        "amounts": [Decimal(d) for d in ("0", "-0.0005", "0.1234", "-1.28", "-123456789012345678901234.5678")],
        "rate": Decimal("-7.50"), "any_scale": b"\x04\x04\xd2\x03", "id": bytes(range(16)),
        "span": struct.pack("<III", 1, 2, 3004), "changed": 1728045005123456, "custom": 43,
    }
    return {
        "sale-v1": avro({"day": 20000, "price": Decimal("12.34"), "note": "gift"}, "sale-v1.avsc"),
        "sale-v2": avro({"shop": "kiosk", "day": date(2024, 10, 5), "price": Decimal("0.5")}, "sale-v2.avsc"),
        "customer": avro({**ada, "name": "Bo", "born_in": "JP", "referrer": ada}, "address.avsc", "customer.avsc"),
        "types": avro(types, "types.avsc"),
    }


def protobuf_records():
    with tempfile.TemporaryDirectory() as out:
        googleapis = Path(date_pb2.__file__).parents[2]
        protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", f"-I{googleapis}", f"--python_out={out}"]
        subprocess.run([*protoc, "shop.proto", "legacy.proto", "common/party.proto"], check=True)
        sys.path.insert(0, out)
        import legacy_pb2
        import shop_pb2

    line = shop_pb2.Order.Line(sku="tea", count=2)
    order = shop_pb2.Order(
        order_id=9007199254740993, status="PAID", total=20, lines=[line, {}], stock={"b": -1, "a": 0},
        buyer={"display_name": "Ada"}, note="", token=b"\x00\xff", codes=[1, 2**64 - 1],
    )
    known = shop_pb2.Known(
        at=[{"seconds": 1728045005, "nanos": nanos} for nanos in (0, 120_000_000, 7)],
        took={"seconds": -1, "nanos": -500_000_000}, big={"value": -(2**63)}, blank={},
        mask={"paths": ["order_id", "buyer.display_name"]}, nothing={},
        day={"year": 2024, "month": 10, "day": 4}, opens={"hours": 9, "minutes": 5},
        price={"currency_code": "EUR", "units": 3},
    )
    known.extra.update({"n": 1.5, "list": [None, True, "x"], "inner": {}})
    known.details.add().Pack(line)
    known.details.add().Pack(known.took)
    known.details.add(type_url="example.org/other.Thing", value=b"\x08\x01")
    ticket = legacy_pb2.Ticket(id=-7, step=[{"name": "open"}, {}])
    ticket.Extensions[legacy_pb2.queue] = "billing"
    messages = {"order": order, "line": line, "known": known, "ticket": ticket, "new-status": shop_pb2.Order(status=7)}
    return {name: message.SerializeToString(deterministic=True) for name, message in messages.items()}


records = {name: data.hex() for name, data in (avro_records() | protobuf_records()).items()}
Path("records.json").write_text(json.dumps(records, indent=2) + "\n")
