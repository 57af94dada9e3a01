"""A goal's past: its prompts, review and export, and how long it is kept."""
