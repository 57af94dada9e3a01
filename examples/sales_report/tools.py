"""A chart and a mail. The files are read by the built-in `read_table`."""

from decimal import Decimal
from email.message import EmailMessage
from html import escape
from pathlib import Path

import goalq


@goalq.tool(effect="idempotent")
def bar_chart(values: dict[str, Decimal]) -> str:
    """Draw a bar for each label, and return the name of the chart's file."""
    longest = max(values.values(), default=0) or 1
    bars = "".join(
        f'<rect x="80" y="{30 * n}" width="{300 * value / longest:.0f}" height="20" fill="steelblue"/>'
        f'<text y="{30 * n + 15}">{escape(label)}</text><text x="390" y="{30 * n + 15}">{value:,}</text>'
        for n, (label, value) in enumerate(values.items())
    )
    size = f'width="520" height="{30 * len(values)}"'
    return goalq.save_artifact("chart.svg", f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{bars}</svg>')


@goalq.tool
def mail(to: str, subject: str, body: str, chart: str) -> str:
    """Send a mail, with a chart's file attached."""
    message = EmailMessage()
    message["To"], message["Subject"] = to, subject
    message.set_content(body)
    message.add_attachment(goalq.load_artifact(chart), "image", "svg+xml", filename=chart)
    Path("output").mkdir(exist_ok=True)
    Path("output/report.eml").write_bytes(bytes(message))
    return f"Sent to {to}."
