"""Loads the Lua scripts, and sends them to Redis."""
