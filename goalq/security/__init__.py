"""Secret redaction, host allowlists and escaping of terminal control characters."""
