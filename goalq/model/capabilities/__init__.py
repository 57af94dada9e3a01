"""What each model and endpoint accepts: known in advance, or learned from a refusal."""
