"""The archive: a folder or an object store that holds large values and ended goals."""
