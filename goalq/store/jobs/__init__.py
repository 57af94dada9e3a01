"""What workers write: a job's lease and its fenced writes, changes to plans, sweeps and announcements."""
