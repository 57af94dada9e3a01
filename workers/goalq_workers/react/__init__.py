"""The ReAct loop of a task step."""
