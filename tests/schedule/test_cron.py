import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from goalq.errors import InvalidInput
from goalq.schedule.cron import Cron

BERLIN = ZoneInfo("Europe/Berlin")  # In 2027: 02:00 becomes 03:00 on March 28, and 03:00 02:00 on October 31.


def times(line, after, count, zone=BERLIN):
    moment, found = datetime.fromisoformat(after).astimezone(UTC), []
    for _ in range(count):
        moment = Cron(line, zone).first_after(moment)
        found.append(moment.astimezone(zone).isoformat()[8:])
    return found


@pytest.mark.parametrize("line", ["30 2 * * *", "0 30 2 * * *"])
def test_a_time_of_day_fires_once_on_the_days_that_the_clocks_change(line):
    assert times(line, "2027-03-27T12:00+01:00", 2) == ["28T03:00:00+02:00", "29T02:30:00+02:00"]
    assert times(line, "2027-10-30T12:00+02:00", 2) == ["31T02:30:00+02:00", "01T02:30:00+01:00"]
    assert times(line, "2027-10-31T02:10+01:00", 1) == ["01T02:30:00+01:00"]


def test_times_that_a_gap_pushes_together_fire_once():
    assert times("0,30 2,3 * * *", "2027-03-28T00:00+01:00", 2) == ["28T03:00:00+02:00", "28T03:30:00+02:00"]


def test_an_hourly_line_follows_elapsed_time():
    assert times("@hourly", "2027-10-31T01:30+02:00", 3) == [
        "31T02:00:00+02:00",
        "31T02:00:00+01:00",
        "31T03:00:00+01:00",
    ]
    assert times("@hourly", "2027-03-28T00:30+01:00", 2) == ["28T01:00:00+01:00", "28T03:00:00+02:00"]


def test_seconds_come_first():
    found = times("*/20 0 9 * * *", "2027-01-01T09:00:20+08:00", 2, ZoneInfo("Asia/Shanghai"))
    assert found == ["01T09:00:40+08:00", "02T09:00:00+08:00"]


@pytest.mark.parametrize("line", ["30 2 * * *", "*/20 * * * *", "0,30 2,3 * * *", "10 45 1-3 * * *"])
def test_the_latest_time_is_the_one_that_walking_them_all_finds(line):
    cron, rng = Cron(line, BERLIN), random.Random(line)
    for change in (datetime(2027, 3, 28, 1, tzinfo=UTC), datetime(2027, 10, 31, 1, tzinfo=UTC)):
        for _ in range(15):
            walked = due = cron.first_after(change - timedelta(hours=30))
            now = change + timedelta(minutes=rng.randrange(-90, 120, 5))
            while (following := cron.first_after(walked)) <= now:
                walked = following
            assert cron.latest(due, now) == walked


@pytest.mark.parametrize(
    "line",
    [
        "0 15 8 ? * MON-FRI",
        "0 15 8 ? * MON-FRI *",
        "cron(15 8 ? * MON-FRI *)",
        "15 8 ? * 1-5",
        "0 15 8 ？ * mon-fri",
    ],
)
def test_lines_of_quartz_spring_and_aws(line):
    assert times(line, "2027-01-08T00:00Z", 2) == ["08T08:15:00+01:00", "11T08:15:00+01:00"]


@pytest.mark.parametrize(
    ("line", "first"),
    [("0 0/20 9 L * ?", "31T09:00"), ("0 12 * * ? *", "08T12:00"), ("0 0 9 ? * FRI#3", "15T09:00")],
)
def test_their_other_forms(line, first):
    assert times(line, "2027-01-08T00:00Z", 1) == [f"{first}:00+01:00"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 15 8 ? * 2-6", "name its weekdays"),
        ("0 0 8 * * ? 2030", "year"),
        ("CRON_TZ=UTC 0 8 * * *", "timezone"),
    ],
)
def test_a_line_that_would_be_misread_is_refused(line, cause):
    with pytest.raises(InvalidInput, match=cause):
        times(line, "2027-01-08T00:00Z", 1)
