from pathlib import Path

import goalq


@goalq.tool(effect="read")
def once_a_file_exists():
    """Fail until the test has made the file."""
    return Path("ready").read_text()


@goalq.tool(undo=lambda: "cancelled")
def book():
    """Book a room."""
    return "booked"
