"""Validating and converting the arguments of a call, against a signature or a JSON schema."""
