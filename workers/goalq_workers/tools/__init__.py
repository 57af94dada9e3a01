"""Loading and running tools on a worker."""
