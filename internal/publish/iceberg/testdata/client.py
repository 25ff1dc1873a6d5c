"""PyIceberg as another client of the catalog. It answers one line of JSON with another,
since starting Python for each request would take most of the tests' time."""
import json
import os
import sys
import traceback

import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.expressions import EqualTo, GreaterThanOrEqual
from pyiceberg.table.update import SetPropertiesUpdate, SetSnapshotRefUpdate
from pyiceberg.types import LongType, StringType

catalog = RestCatalog("test", uri=sys.argv[1], warehouse=sys.argv[2], **{
    "s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": os.environ["AWS_REGION"]})


def as_text(rows):
    return [{name: None if value is None else str(value) for name, value in row.items()} for row in rows.to_pylist()]


def read(table):
    return as_text(table.scan().to_arrow())


def read_from(table, column, least):
    """Reads through a filter, so that the bounds in the manifests choose the files."""
    if table.schema().find_type(column) == LongType():
        least = int(least)  # PyIceberg would read the text as a float.
    return as_text(table.scan(row_filter=GreaterThanOrEqual(column, least)).to_arrow())


def tamper(table, key):
    row = table.scan(row_filter=EqualTo("id", key)).to_arrow()
    row = row.set_column(row.schema.get_field_index("name"), "name", pa.array(["tampered"]))
    table.overwrite(row, overwrite_filter=EqualTo("id", key))


def empty(table):
    table.delete()


def append(table):
    table.append(table.scan(limit=1).to_arrow())


def compact(table):
    table.overwrite(table.scan().to_arrow())


def roll_back(table):
    point(table, table.current_snapshot().parent_snapshot_id)


def point(table, snapshot, properties="{}"):
    table._do_commit((
        SetSnapshotRefUpdate(ref_name="main", type="branch", snapshot_id=int(snapshot)),
        SetPropertiesUpdate(updates=json.loads(properties))), ())


def tag(table):
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "kept").commit()


def add_column(table):
    table.update_schema().add_column("theirs", StringType()).commit()


def fill_column(table):
    rows = table.scan().to_arrow()
    table.overwrite(rows.set_column(rows.schema.get_field_index("theirs"), "theirs", pa.array(["mine"] * len(rows))))


def drop_column(table):
    table.update_schema().delete_column("theirs").commit()


def blank_column(table):
    table.update_schema().delete_column("name").commit()
    table.update_schema().add_column("name", StringType()).commit()


def create(name):
    catalog.create_namespace_if_not_exists(name[0])
    mine = pa.table({"note": ["mine"]})
    catalog.create_table(name, mine.schema).append(mine)


for line in sys.stdin:
    action, namespace, name, *arguments = json.loads(line)
    try:
        subject = (namespace, name) if action == "create" else catalog.load_table((namespace, name))
        reply = {"rows": globals()[action](subject, *arguments)}
    except Exception:
        reply = {"error": traceback.format_exc()}
    print(json.dumps(reply), flush=True)
