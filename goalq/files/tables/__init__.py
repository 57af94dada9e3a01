"""The one reader of tables, for batches, attachments and `read_table`."""

from goalq.files.tables.table import Table, is_table, read_table

__all__ = ["Table", "is_table", "read_table"]
