"""The tables and tools of WorkBench's office, written from a description of their behaviour."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

Row = dict[str, Any]

NOW = "2023-11-30 00:00:00"
FILES = {
    "event": "calendar_events",
    "email": "emails",
    "task": "project_tasks",
    "customer": "customer_relationship_manager_data",
}
CHOICES = {
    "list_name": ("Backlog", "In Progress", "In Review", "Completed"),
    "board": ("Back end", "Front end", "Design"),
    "status": ("Qualified", "Won", "Lost", "Lead", "Proposal"),
    "product_interest": ("Software", "Hardware", "Services", "Consulting", "Training"),
    "plot_type": ("bar", "line", "scatter", "histogram"),
    "value_to_plot": (
        "total_visits",
        "session_duration_seconds",
        "user_engaged",
        *(f"visits_{source}" for source in ("direct", "referral", "search_engine", "social_media")),
    ),
}
NO_EVENTS, NO_EMAILS = "No events found.", "No emails found."
_MOST_FOUND = 5


class Refused(Exception):
    """The office does not allow the call, and nothing has changed."""


@cache
def read_rows(folder: Path, name: str) -> list[Row]:
    with (folder / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return [{column: cell or None for column, cell in row.items()} for row in csv.DictReader(file)]


class Office:
    """One task's own copy of the tables. Each public method is a tool. Rows are replaced, never changed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def tables(self) -> dict[str, list[Row]]:
        return {noun: list(read_rows(self._folder, name)) for noun, name in FILES.items()} | {"plot": []}

    def find_email_address(self, name=""):
        _need("Name not provided.", name)
        addresses = (row["email_address"] for row in read_rows(self._folder, "email_addresses"))
        return [address for address in addresses if name.lower() in address]

    def get_event_information_by_id(self, event_id="", field=""):
        return self._field("event", event_id, field)

    def search_events(self, query="", time_min="", time_max=""):
        low, high = (bound and str(datetime.fromisoformat(bound)) for bound in (time_min, time_max))
        found = [
            row
            for row in self.tables["event"]
            if (_contains(row["event_name"], query) or _contains(row["participant_email"], query))
            and _between(row["event_start"], low, high)
        ]
        return found[:_MOST_FOUND] or NO_EVENTS

    def create_event(self, event_name="", participant_email="", event_start="", duration=""):
        row = {"event_name": event_name, "participant_email": participant_email.lower()}
        row |= {"event_start": event_start, "duration": duration}
        for column, value in row.items():
            _need(f"{column.replace('_', ' ').capitalize()} not provided.", value)
        return self._add("event", row)

    def update_event(self, event_id="", field="", new_value=""):
        return self._update("event", event_id, field, new_value)

    def delete_event(self, event_id=""):
        return self._delete("event", event_id)

    def get_email_information_by_id(self, email_id="", field=""):
        return self._field("email", email_id, field)

    def search_emails(self, query="", date_min="", date_max=""):
        low, high = (bound and str(datetime.fromisoformat(bound).date()) for bound in (date_min, date_max))
        found = [
            row
            for row in self.tables["email"]
            for text in [f"{row['subject']} {row['body']} {row['sender/recipient']}".lower()]
            if all(word in text for word in query.lower().split())
            and _between(row["sent_datetime"][:10], low, high)
        ]
        return sorted(found, key=lambda row: row["sent_datetime"], reverse=True)[:_MOST_FOUND] or NO_EMAILS

    def send_email(self, recipient="", subject="", body=""):
        _need("Recipient, subject, or body not provided.", recipient, subject, body)
        _need("Invalid recipient email address.", "@" in recipient, "." in recipient)
        row = {"inbox/outbox": "outbox", "sender/recipient": recipient.lower(), "subject": subject}
        # The benchmark passes arguments through Python source, where a backslash and an n are a line break.
        self._add("email", row | {"sent_datetime": NOW, "body": body.replace("\\n", "\n")}, digits=0)
        return "Email sent successfully."

    def forward_email(self, email_id="", recipient=""):
        _need("Email ID or recipient not provided.", email_id, recipient)
        email = self._row("email", email_id)
        self.send_email(recipient, f"FW: {email['subject']}", email["body"])
        return "Email forwarded successfully."

    def reply_email(self, email_id="", body=""):
        _need("Email ID or body not provided.", email_id, body)
        email = self._row("email", email_id)
        self.send_email(email["sender/recipient"], email["subject"], body)
        return "Email replied successfully."

    def delete_email(self, email_id=""):
        return self._delete("email", email_id)

    def get_visitor_information_by_id(self, visitor_id=""):
        _need("Visitor ID not provided.", visitor_id)
        visits = [row for row in read_rows(self._folder, "analytics_data") if row["visitor_id"] == visitor_id]
        _need("Visitor not found.", visits)
        return [row | {"user_engaged": row["user_engaged"] == "True"} for row in visits]

    def total_visits_count(self, time_min="", time_max=""):
        return self._daily(time_min, time_max, sum, lambda row: 1)

    def engaged_users_count(self, time_min="", time_max=""):
        return self._daily(time_min, time_max, sum, lambda row: row["user_engaged"] == "True")

    def traffic_source_count(self, time_min="", time_max="", traffic_source=""):
        return self._daily(time_min, time_max, sum, lambda row: traffic_source in ("", row["traffic_source"]))

    def get_average_session_duration(self, time_min="", time_max=""):
        return self._daily(time_min, time_max, fmean, lambda row: float(row["session_duration_seconds"]))

    def create_plot(self, time_min="", time_max="", value_to_plot="", plot_type=""):
        _need("Start date not provided.", time_min)
        _need("End date not provided.", time_max)
        self._check("plot", {"value_to_plot": value_to_plot, "plot_type": plot_type})
        path = f"plots/{time_min}_{time_max}_{value_to_plot}_{plot_type}.png"
        self.tables["plot"].append({"path": path})
        return path

    def get_task_information_by_id(self, task_id="", field=""):
        return self._field("task", task_id, field)

    def search_tasks(self, **wanted):
        _need("No search parameters provided.", any(wanted.values()))
        return [row for row in self.tables["task"] if all(_contains(row[c], v) for c, v in wanted.items())]

    def create_task(self, **row):
        _need("Missing task details.", len(row) == 5, *row.values())
        self._check("task", row)
        return self._add("task", row)

    def update_task(self, task_id="", field="", new_value=""):
        return self._update("task", task_id, field, new_value)

    def delete_task(self, task_id=""):
        return self._delete("task", task_id)

    def search_customers(self, **wanted):
        _need("No search parameters provided. Please provide at least one parameter.", any(wanted.values()))
        found = self.tables["customer"]
        for column in ("last_contact_date", "follow_up_by"):
            low, high = wanted.pop(f"{column}_min", ""), wanted.pop(f"{column}_max", "")
            found = [row for row in found if _between(row[column], low, high)]
        return [row for row in found if all(_contains(row[c], v) for c, v in wanted.items())][:_MOST_FOUND]

    def add_customer(self, **given):
        required = ("customer_name", "assigned_to_email", "status")
        _need(f"Please provide all required fields: {', '.join(required)}.", *map(given.get, required))
        return self._add("customer", {"notes": ""} | {name: cell for name, cell in given.items() if cell})

    def update_customer(self, customer_id="", field="", new_value=""):
        return self._update("customer", customer_id, field, new_value)

    def delete_customer(self, customer_id=""):
        return self._delete("customer", customer_id)

    def _row(self, noun: str, row_id: str) -> Row:
        _need(f"{noun.title()} ID not provided.", row_id)
        found = [row for row in self.tables[noun] if row[f"{noun}_id"] == row_id]
        _need(f"{noun.title()} not found.", found)
        return found[0]

    def _field(self, noun: str, row_id: str, field: str) -> Row:
        _need("Field not provided.", field or not row_id)
        row = self._row(noun, row_id)
        _need("Field not found.", field in row)
        return {field: row[field]}

    def _add(self, noun: str, cells: Row, digits: int = 8) -> str:
        table, key = self.tables[noun], f"{noun}_id"
        row_id = str(int(max(row[key] for row in table)) + 1).zfill(digits)
        table.append(dict.fromkeys(table[0]) | _with_lower_addresses(cells) | {key: row_id})
        return row_id

    def _update(self, noun: str, row_id: str, field: str, value: str) -> str:
        _need(f"{noun.title()} ID, field, or new value not provided.", row_id, field, value)
        self._check(noun, {field: value})
        table, row = self.tables[noun], self._row(noun, row_id)
        _need("Field not valid.", field in row or noun == "event")
        table[table.index(row)] = row | _with_lower_addresses({field: value})
        return f"{noun.title()} updated successfully."

    def _delete(self, noun: str, row_id: str) -> str:
        self.tables[noun].remove(self._row(noun, row_id))
        return f"{noun.title()} deleted successfully."

    def _check(self, noun: str, cells: Row) -> None:
        assignees = sorted({row["assigned_to_email"] for row in self.tables["task"]})
        choices = CHOICES | ({"assigned_to_email": assignees} if noun == "task" else {})
        for column, cell in _with_lower_addresses(cells).items():
            if noun != "event" and cell not in choices.get(column, [cell]):
                raise Refused(f"{column} not valid. Please choose from: {', '.join(choices[column])}.")

    def _daily(self, low: str, high: str, total: Callable, measure: Callable[[Row], float]) -> Row:
        days = defaultdict(list)
        for row in read_rows(self._folder, "analytics_data"):
            if _between(row["date_of_visit"], low, high):
                days[row["date_of_visit"]].append(measure(row))
        return {day: total(days[day]) for day in sorted(days)}


def _need(refusal: str, *values: Any) -> None:
    if not all(values):
        raise Refused(refusal)


def _contains(cell: str | None, pattern: str) -> bool:
    return re.search(pattern, cell or "", re.IGNORECASE) is not None


def _between(cell: str | None, low: str, high: str) -> bool:
    return not (low or high) or (cell is not None and low <= cell <= (high or cell))


def _with_lower_addresses(cells: Row) -> Row:
    return {column: cell.lower() if column.endswith("_email") else cell for column, cell in cells.items()}
