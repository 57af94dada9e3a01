"""Sources for a report on Go web frameworks. The speed figures are made up, and one source is cut short."""

import json
from pathlib import Path
from typing import Literal

import goalq

SOURCES = Path(__file__).with_name("sources")


@goalq.tool(effect="read")
def framework_notes(name: Literal["gin", "echo", "fiber"]) -> dict:
    """What a framework is built on, and what marks it out."""
    return json.loads((SOURCES / "notes.json").read_text(encoding="utf-8"))[name]


@goalq.tool(effect="read", retries=0)
def benchmarks(source: Literal["latest", "archive"]) -> dict:
    """Each framework's requests a second. These are sample figures, not measurements."""
    try:
        figures = json.loads((SOURCES / f"benchmarks_{source}.txt").read_text(encoding="utf-8"))
    except json.JSONDecodeError as error:
        raise ValueError(f"The source {source!r} is damaged: {error}") from error
    return {"source": f"{source} (made-up sample figures)", "requests_per_second": figures}


@goalq.tool(effect="idempotent")
def save_report(text: str) -> str:
    """Save the report. Returns the file's path."""
    path = Path("output/go_frameworks.md")
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    goalq.save_artifact(path.name, path)
    return str(path)
