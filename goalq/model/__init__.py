"""The model gateway. Import its modules by name; the SDK is loaded by the first call."""
