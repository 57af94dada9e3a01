"""Rate limits that hold across all workers, for models and tools."""
