"""What operators read: counters, queue depths, traces and the health of Redis."""
