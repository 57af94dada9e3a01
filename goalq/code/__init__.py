"""The Python of `code` steps and `run_code`: its sandbox, and the types that it sees."""
