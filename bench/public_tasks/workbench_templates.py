"""Templates for 23 kinds of WorkBench goal, written by a model from three goals of each kind.

The wordings are those of WorkBench (Styles et al., 2024; github.com/olly-styles/WorkBench, MIT licence), with
`<name>` for a slot. The code counts from the benchmark's fixed day.
"""

import calendar
import re
from typing import Any

from bench.public_tasks.workbench import INSTRUCTIONS

MONTHS, WEEKDAYS = calendar.month_name[1:], calendar.day_name[:]
METRIC = {"enum": ["total visits", "engaged users", "average session duration"]}
DAY = {"type": "string", "pattern": f"^({'|'.join(MONTHS)}) [0-9]{{1,2}}$"}
SLOTS: dict[str, Any] = {
    **dict.fromkeys(("who", "other", "title", "body", "title2", "body2", "subject"), "string"),
    "metric": METRIC,
    "metric2": METRIC,
    "day": DAY,
    "until": DAY,
    "since": {"type": "string", "format": "date"},
    "customer": {"type": "string", "pattern": "^[A-Z][a-z]+ [A-Z][a-z]+$"},
    "time": {"type": "string", "pattern": "^[0-9]{1,2}(:[0-9]{2})?$"},
    "n": "number",
    "weekday": {"enum": WEEKDAYS},
    "unit": {"enum": ["minutes", "hour", "hours"]},
    "side": {"enum": ["more", "less"]},
    "way": {"enum": ["higher", "lower"]},
    "rank": {"enum": ["most", "least"]},
}
HELPERS = {
    "iso": f"""def iso(text):
    month, number = text.split()
    return date(2023, {MONTHS}.index(month) + 1, int(number)).isoformat()""",
    "shifted": """def shifted(days):
    return (date(2023, 11, 30) + timedelta(days=days)).isoformat()""",
    "last": f"""def last(name):
    return shifted(-((2 - {WEEKDAYS}.index(name)) % 7) - 1)""",
    "coming": f"""def coming(name):
    return shifted(({WEEKDAYS}.index(name) - 4) % 7 + 1)""",
    "address": """def address(name):
    found = [each for each in find_email_address(name=name) if each.startswith(name.lower() + ".")]
    assert len(found) == 1, "The directory has no one person of that name."
    return found[0]""",
    "daily": """def daily(name, since):
    if name == "total visits":
        return total_visits_count(time_min=since)
    if name == "engaged users":
        return engaged_users_count(time_min=since)
    return get_average_session_duration(time_min=since)""",
    "growth": """def growth(name, since):
    days = daily(name, since)
    return (days[max(days)] - days[min(days)]) / days[min(days)]""",
    "crossed": """def crossed(name, side, n, since):
    return any([each > n if side == "more" else each < n for each in daily(name, iso(since)).values()])""",
    "plot": """def plot(name, since, until, kind):
    columns = {"total visits": "total_visits", "engaged users": "user_engaged"}
    columns["average session duration"] = "session_duration_seconds"
    return [since, until, columns.get(name, name), kind]""",
    "events": """def events(query, since, until):
    found = search_events(query=query, time_min=since, time_max=until)
    return [] if isinstance(found, str) else found""",
    "mails": """def mails(query, since, until):
    found = search_emails(query=query, date_min=since, date_max=until)
    return [] if isinstance(found, str) else found""",
    "free": """def free():
    day = shifted(1)
    booked = events("", day, day + " 12:59:59") + events("", day + " 13:00:00", day + " 23:59:59")
    start = datetime.fromisoformat(day + " 09:00:00")
    for each in sorted(booked, key=lambda each: each["event_start"]):
        begins = datetime.fromisoformat(each["event_start"])
        if begins < start + timedelta(minutes=30):
            start = max(start, begins + timedelta(minutes=int(each["duration"])))
    return str(start)""",
    "leads": """def leads(owner, low, high):
    found = search_customers(assigned_to_email=owner, status="Lead",
                             last_contact_date_min=shifted(low), last_contact_date_max=shifted(high))
    if len(found) < 5 or low == high:
        return found
    return leads(owner, low, (low + high) // 2) + leads(owner, (low + high) // 2 + 1, high)""",
}
WRITES = {
    "create_plot": ("time_min", "time_max", "value_to_plot", "plot_type"),
    "create_event": ("event_name", "participant_email", "event_start", "duration"),
    "update_event": ("event_id", "field", "new_value"),
    "delete_event": ("event_id",),
    "add_customer": ("customer_name", "assigned_to_email", "status"),
    "delete_customer": ("customer_id",),
    "send_email": ("recipient", "subject", "body"),
    "reply_email": ("email_id", "body"),
    "forward_email": ("email_id", "recipient"),
    "create_task": ("task_name", "assigned_to_email", "list_name", "due_date", "board"),
    "update_task": ("task_id", "field", "new_value"),
}
READS = re.compile(r"\b(search_\w+|find_email_address|\w+_count|get_average_session_duration)\(")
TEMPLATES: dict[str, dict[str, Any]] = {}


def kind(number: int, wordings: list[str], setup: str = "", defaults: Any = None, **writes: str) -> None:
    """Add a template: one code step, then each write once for each row that its expression gives."""
    code = f"{setup}\n{{{', '.join(f'{tool!r}: {rows}' for tool, rows in writes.items())}}}"
    for name, helper in reversed(HELPERS.items()):
        code = f"{helper}\n{code}" if re.search(rf"\b{name}\(", code) else code
    params = {name: SLOTS[name] for wording in wordings for name in re.findall(r"<(\w+)>", wording)}
    params |= {name: {"type": "string", "default": value} for name, value in (defaults or {}).items()}
    steps: list[dict[str, Any]] = [
        {
            "id": "rows",
            "code": f"from datetime import date, datetime, timedelta\n{code}",
            "tools": sorted(set(READS.findall(code))),
            "args": {name: f"${{params.{name}}}" for name in params},
        }
    ]
    for tool in writes:
        args = {name: f"${{item.{place}}}" for place, name in enumerate(WRITES[tool])}
        steps.append({"id": tool, "tool": tool, "for_each": f"${{rows.{tool}}}", "args": args})
    matches = [re.sub(r"<(\w+)>", r"${params.\1}", wording) for wording in wordings]
    TEMPLATES[str(number)] = {
        "matches": matches,
        "params": params,
        "instructions": INSTRUCTIONS,
        "steps": steps,
    }


TASK = "[title, address(who), 'Backlog', shifted(8), 'Front end']"
CROSSED = "yes = crossed(metric, side, n, day)"
ANY_TIME = "<side> than <n> at any time since <day>"
FRONT_END = "for <who> on the front-end board with a deadline of next Friday"
TOMORROW = "at the earliest time I'm free tomorrow"
REASSIGNED = "[[t['task_id'], 'assigned_to_email', address(other)] for t in tasks]"

kind(
    1,
    ["please plot the distribution of the <metric> metric on <day>"],
    create_plot="[plot(metric, iso(day), iso(day), 'histogram')]",
)
kind(
    2,
    [
        "Please plot for me the distribution of <metric> and <metric2> between <day> and <until>",
        "I need a histogram of <metric> and <metric2> between <day> and <until>",
    ],
    create_plot="[plot(each, iso(day), iso(until), 'histogram') for each in [metric, metric2]]",
)
kind(
    4,
    [
        "I need bar charts of <metric> and <metric2> since <since>",
        "Make bar charts showing <metric> and <metric2> since <since>",
    ],
    create_plot="[plot(each, since, shifted(-1), 'bar') for each in [metric, metric2]]",
)
kind(
    7,
    [
        "Can you make a line chart of <metric> since <weekday> if it is more than <n>% <way> than <weekday>?",
        "If <metric> is more than <n>% <way> than it was on <weekday>, make a line plot of it since then",
    ],
    "yes = growth(metric, last(weekday)) * (100 if way == 'higher' else -100) > n",
    create_plot="[plot(metric, last(weekday), shifted(-1), 'line')] if yes else []",
)
kind(
    10,
    [
        "Make a line plot of the <rank> popular traffic source since <day>",
        "Can you make a line plot of the <rank> popular traffic source since <day>?",
    ],
    "def visits(source):\n"
    "    return sum(traffic_source_count(time_min=iso(day), traffic_source=source).values())\n"
    "ranked = sorted([(visits(s), s) for s in ['direct', 'referral', 'search engine', 'social media']])\n"
    "source = ranked[-1 if rank == 'most' else 0][1].replace(' ', '_')",
    create_plot="[plot('visits_' + source, iso(day), shifted(-1), 'line')]",
)
kind(
    14,
    [
        f"{verb} my first meeting with <who> on <day> by <n> <unit>"
        for verb in ("Push back", "Delay", "please move")
    ],
    "delay = timedelta(minutes=round(n if unit == 'minutes' else 60 * n))\n"
    "found = events(address(who), iso(day), iso(day) + ' 23:59:59')[:1]",
    update_event="[[e['event_id'], 'event_start', str(datetime.fromisoformat(e['event_start']) + delay)] "
    "for e in found]",
)
kind(
    17,
    [
        "I need to cancel my next meeting with <who>. Can you do that for me please?",
        "Cancel my next meeting with <who>",
    ],
    delete_event="[[e['event_id']] for e in events(address(who), shifted(0), shifted(999))[:1]]",
)
kind(
    25,
    [
        "We've got a new lead called <customer>. Can you add them to the crm and assign them to <who>?",
        "Add <customer> as a new lead in the crm and assign them to <who>",
    ],
    add_customer="[[customer, address(who), 'Lead']]",
)
THANKS = "Thanks for the update - I will get back to you tomorrow."
kind(
    34,
    [
        "Reply to <who>'s last email about '<subject>' with '<body>'",
        # Its last quote is never closed, so no slot can stand there.
        f"I need to get back to <who>'s last email about '<subject>' with '{THANKS} "
        "Can you send the reply for me?",
    ],
    "found = [m for m in mails(subject + ' ' + address(who), '', '') if m['subject'] == subject]",
    {"body": THANKS},
    reply_email="[[m['email_id'], body] for m in found[:1]]",
)
kind(
    35,
    [
        "<other> needs all the emails from <who> last week about '<subject>'. Can you forward them?",
        "can you forward all the emails from <who> last week about '<subject>' to <other>",
    ],
    "found = mails(subject + ' ' + address(who), shifted(-10), shifted(-4))",
    forward_email="[[m['email_id'], address(other)] for m in found if m['subject'] == subject]",
)
kind(
    38,
    [
        f"{start} the last email about '<subject>' to <who> and <other>"
        for start in ("can you forward", "Forward")
    ],
    "found = [m for m in mails(subject, '', '') if m['subject'] == subject][:1]",
    forward_email="[[m['email_id'], address(name)] for m in found for name in [who, other]]",
)
BOOK = (
    "book a 30-minute meeting with whoever is assigned to them "
    "called '<title>' at the first time I'm free tomorrow"
)
kind(
    40,
    [
        f"If we haven't spoke to <customer> in the past fortnight {BOOK}",
        f"I haven't spoken to <customer> in a while. Can you check if it's been over 14 days? If so, {BOOK}",
    ],
    "found = [c for c in search_customers(customer_name=customer) if c['last_contact_date'] < shifted(-14)]",
    create_event="[[title, c['assigned_to_email'], free(), '30'] for c in found[:1]]",
)
kind(
    41,
    ["Add <customer> as a new lead in the crm and assign them to the person with the fewest overdue tasks"],
    "tasks = search_tasks(list_name='Backlog')\n"
    "late = [t['assigned_to_email'] for t in tasks if t['due_date'] < shifted(0)]\n"
    # The gold calls pass over people who have no overdue task.
    "owners = sorted([(late.count(each), each) for each in late])",
    add_customer="[[customer, owners[0][1], 'Lead']]",
)
CATCH_UP = "schedule a 30 minute meeting with them for <weekday> at <time> called '<title>'"
kind(
    44,
    [
        "I can't remember the last time I heard from <who>. "
        f"Can you check if they've sent me any emails in the past <n> days? If not, {CATCH_UP}",
        f"If <who> hasn't sent me any emails in the past <n> days, {CATCH_UP}",
    ],
    "parts = (time + ':00').split(':')\n"
    "hour = int(parts[0]) + (12 if int(parts[0]) < 9 else 0)\n"
    "start = f'{coming(weekday)} {hour:02d}:{parts[1]}:00'",
    create_event="[] if mails(address(who), shifted(-n), '') else [[title, address(who), start, '30']]",
)
kind(
    50,
    [
        f"can you check if <metric> was {ANY_TIME}? If so, "
        f"schedule a 30 minute meeting called '<title>' with <who> {TOMORROW}",
        f"If <metric> was {ANY_TIME} schedule a half-hour meeting called '<title>' with <who> {TOMORROW}",
    ],
    CROSSED,
    create_event="[[title, address(who), free(), '30']] if yes else []",
)
kind(
    53,
    [
        "Check the percent growth of <metric> since <weekday> and if was more than <metric2> "
        f"make a backlog task called '<title>' {FRONT_END}",
        "can you check the percent growth of <metric> since <weekday>? If it grew by more than <metric2> "
        "make a task called '<title>' on the front-end backlog for <who> that's due next Friday",
    ],
    "yes = growth(metric, last(weekday)) > growth(metric2, last(weekday))",
    create_task=f"[{TASK}] if yes else []",
)
OTHERWISE = "otherwise send them an email titled '<subject>' saying '<body>'"
kind(
    56,
    [
        f"Was <metric> {ANY_TIME}? If so, make a backlog task called '<title>' {FRONT_END} {OTHERWISE}",
        f"If <metric> was {ANY_TIME} make a backlog task '<title>' {FRONT_END} {OTHERWISE}",
    ],
    CROSSED,
    create_task=f"[{TASK}] if yes else []",
    send_email="[] if yes else [[address(who), subject, body]]",
)
kind(
    58,
    [
        f"Was <metric> {ANY_TIME}? If so, delete all <who>'s leads in the CRM and then "
        "send them an email titled '<subject>' saying '<body>'. If not say in the email '<body2>'",
        f"can you check if <metric> was {ANY_TIME}? If so, delete all the leads assigned to <who>'s "
        "in the CRM and send them an email titled '<subject>' saying '<body>'. If not say '<body2>'",
    ],
    CROSSED,
    delete_customer="[[c['customer_id']] for c in leads(address(who), -999, 99)] if yes else []",
    send_email="[[address(who), subject, body if yes else body2]]",
)
kind(
    59,
    [
        f"Was <metric> {ANY_TIME}? If so, add a task to the backlog called '<title>' {FRONT_END} "
        f"and schedule a half hour meeting called '<title2>' for us {TOMORROW} {OTHERWISE}'"
    ],
    CROSSED,
    create_task=f"[{TASK}] if yes else []",
    create_event="[[title2, address(who), free(), '30']] if yes else []",
    send_email="[] if yes else [[address(who), subject, body]]",
)
IN_PROGRESS = "tasks = search_tasks(assigned_to_email=address(who), list_name='In Progress')"
BACKLOG = "tasks = search_tasks(assigned_to_email=address(who), list_name='Backlog')"
kind(
    61,
    ["Move all of <who>'s tasks that are in progress to in review"],
    IN_PROGRESS,
    update_task="[[t['task_id'], 'list_name', 'In Review'] for t in tasks]",
)
kind(
    65,
    [
        "<who> is sick so reassign their in progress tasks to <other>.",
        "I need to reassign all of <who>'s in progress tasks to <other>. Can you do that?",
    ],
    IN_PROGRESS,
    update_task=REASSIGNED,
)
kind(
    67,
    [
        "can you give all of <who>'s overdue tasks that they haven't started to <other>?",
        "Give all the overdue tasks that <who> hasn't started to <other>.",
        "<other> has some free time so can you give them "
        "all of <who>'s overdue tasks that they haven't started?",
    ],
    f"{BACKLOG}\ntasks = [t for t in tasks if t['due_date'] < shifted(0)]",
    update_task=REASSIGNED,
)
kind(
    68,
    [
        "I need to take <who>'s most urgent task and reassign it to <other>. Can you do that?",
        "Take <who>'s most urgent task and reassign it to <other>.",
    ],
    f"{BACKLOG}\ntasks = sorted(tasks, key=lambda t: t['due_date'])[:1]",
    update_task=REASSIGNED,
)
