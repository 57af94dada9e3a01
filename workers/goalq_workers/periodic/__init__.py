"""The background threads of a worker: heartbeat, sweeper and scheduler."""
