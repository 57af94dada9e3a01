"""The state of every goal, in Redis. Each change of state is one guarded Lua script."""
