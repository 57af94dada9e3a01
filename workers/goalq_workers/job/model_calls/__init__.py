"""A job's model calls: budgeted, made once, and recorded."""
