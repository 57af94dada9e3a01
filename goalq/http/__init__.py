"""HTTP plumbing for model endpoints and webhooks."""
