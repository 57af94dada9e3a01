"""Reads goals: their state, results, events, messages and lists, from Redis or the archive."""
