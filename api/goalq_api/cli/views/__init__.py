"""What the commands show. Each view is plain text, which `terminal` makes safe to print."""
