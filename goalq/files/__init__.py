"""A goal's files: attachments, their names and types, and what a model can read of them."""
