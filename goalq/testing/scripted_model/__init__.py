"""A model endpoint that replies from a script."""
