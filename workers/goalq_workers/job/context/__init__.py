"""Reads what a job's prompts show: earlier results, conversations, files and experience."""
