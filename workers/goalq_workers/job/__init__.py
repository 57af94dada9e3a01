"""A claimed job, and what it can do: read its inputs, call a model, call a tool, or wait."""
