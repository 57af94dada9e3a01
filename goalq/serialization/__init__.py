"""Reading and writing JSON and YAML, and validating against JSON schemas."""
