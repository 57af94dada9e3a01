"""The model gateway. Import its modules by name: only `gateway` loads the SDK."""
