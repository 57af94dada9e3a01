"""A job's tool calls: approved, recorded, and never repeated if unsafe."""
