"""A Redis of the user's own, for when none is named."""
