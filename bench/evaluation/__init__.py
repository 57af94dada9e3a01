"""Thirty cases for `goalq eval`, and the shop whose tools they use."""
