"""An in-memory Redis server, built on fakeredis."""
