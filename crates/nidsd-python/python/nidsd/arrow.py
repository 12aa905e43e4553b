"""Events as Arrow columns. No event becomes a Python object on the way."""

import io
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from nidsd.blocks import joined

SCHEMA_VERSION = 1
"""It goes up when a column is removed or changes its meaning."""

# A batch, and so a row group in Parquet, is made from about this much EVE.
_BATCH_BYTES = 32 << 20

_TIMESTAMP = pa.timestamp("us", tz="UTC")
_OF_EVENT: list[tuple[str, pa.DataType]] = [
    ("timestamp", _TIMESTAMP),
    ("event_type", pa.string()),
    ("flow_id", pa.int64()),
    ("src_ip", pa.string()),
    ("src_port", pa.int32()),
    ("dest_ip", pa.string()),
    ("dest_port", pa.int32()),
    ("proto", pa.string()),
    ("app_proto", pa.string()),
    ("pcap_filename", pa.string()),
    ("pcap_cnt", pa.int64()),
]
_OF_ALERT: list[tuple[str, pa.DataType]] = [
    ("gid", pa.int64()),
    ("signature_id", pa.int64()),
    ("rev", pa.int64()),
    ("signature", pa.string()),
    ("category", pa.string()),
    ("severity", pa.int32()),
]

SCHEMA = pa.schema(
    [*_OF_EVENT, *_OF_ALERT, ("eve", pa.string())], metadata={"nidsd.schema_version": str(SCHEMA_VERSION)}
)

_PARSING = pyarrow.json.ParseOptions(
    explicit_schema=pa.schema([*_OF_EVENT, ("alert", pa.struct(_OF_ALERT))]),
    unexpected_field_behavior="ignore",
)


def batches(blocks: Iterable[bytes]) -> Iterator[pa.RecordBatch]:
    """From blocks of whole EVE lines."""
    for block in joined(blocks, _BATCH_BYTES):
        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1)
        parsed = pyarrow.json.read_json(io.BytesIO(block), reading, _PARSING).flatten()
        lines = pc.split_pattern(pa.array([block], pa.string()), "\n").flatten()[:-1]
        yield from pa.Table.from_arrays([*parsed.columns, lines], schema=SCHEMA).to_batches()
