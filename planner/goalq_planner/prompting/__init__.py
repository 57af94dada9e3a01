"""Builds prompts within a character budget, and asks until a reply is valid."""
