"""`goalq eval`: run goals whose right outcome is known, score them and compare runs."""
