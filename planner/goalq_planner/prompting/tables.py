"""Describes an attached table in a few lines, whatever its size, for a model that will read it in code."""

from dataclasses import dataclass

from goalq.errors import InvalidInput
from goalq.files.attachments import Attachment
from goalq.files.tables import read_table
from goalq.serialization.json_codec import dumps
from goalq.serialization.jsonable import to_json
from goalq_planner.prompting.truncate import label, listing

ROWS_SHOWN = 3
_MOST_CHARS = 1_500


@dataclass(frozen=True)
class Outline:
    """What `read_table` gives for a file."""

    columns: str
    """The number of rows, and each column with its type; or why the file cannot be read as it is."""
    first_rows: str = ""


def outline(file: Attachment, data: bytes) -> Outline:
    """Read a table, and describe it."""
    try:
        table = read_table(file.name, data, file.options)
        rows = table.records()
    except InvalidInput as error:
        return Outline(f"Not readable as rows: {label(str(error), 400)}")
    columns = []
    for name in table.columns:
        kinds = sorted({type(row[name]).__name__.removesuffix("Type") for row in rows})
        columns.append(f"{dumps(name)}: {'|'.join(kinds)}")
    about = f"{len(rows):,} rows of {listing(columns, 2 * _MOST_CHARS, 'columns', ', ')}."
    first = [
        label(dumps(to_json(list(row.values()))), _MOST_CHARS // ROWS_SHOWN) for row in rows[:ROWS_SHOWN]
    ]
    return Outline(" ".join([about, *table.left_out]), "\n".join(first))
