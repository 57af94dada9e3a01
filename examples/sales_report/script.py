"""The script that stands in for the model. It sees a few rows of each file, and code reads the rest."""

from scripting import result_of

TOTALS = """regions = {row["city"]: row["region"] for row in read_table(name="regions.csv")}
region_of = {row["customer"]: regions[row["city"]] for row in read_table(name="customers.csv")}
totals = {}
for order in read_table(name="orders.csv"):
    region = region_of[order["customer"]]
    totals[region] = totals.get(region, 0) + order["amount"]
dict(sorted(totals.items(), key=lambda pair: -pair[1]))"""

MAIL = {"to": "sales@example.com", "subject": "Sales by region", "body": "${report}", "chart": "${chart}"}
PLAN = [
    {"id": "totals", "code": TOTALS, "tools": ["read_table"]},
    {"id": "chart", "tool": "bar_chart", "args": {"values": "${totals}"}},
    {"id": "report", "task": "Write a short report on the totals", "tools": [], "depends_on": ["totals"]},
    {"id": "send", "tool": "mail", "args": MAIL},
]


def report(request):
    totals = result_of(request, "totals")
    return "\n".join(
        [f"{next(iter(totals))} leads.", *(f"{name}: {total}" for name, total in totals.items())]
    )


ROLES = {"planner": {"steps": PLAN}, "step": report}
