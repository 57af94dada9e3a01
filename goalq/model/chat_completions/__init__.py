"""The backend for OpenAI's Chat Completions protocol."""
