"""The backend for OpenAI's Responses protocol."""
