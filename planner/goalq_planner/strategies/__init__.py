"""Ways to work on a goal or a step. Each is a pure function from a turn to a result or a round of parts."""
