"""Ways to work on a goal or a step. Each is a pure function that returns a result or child steps."""
