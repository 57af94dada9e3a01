"""Tools: typed functions that steps call."""
