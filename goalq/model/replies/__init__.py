"""Reading and checking a reply, whichever protocol carried it."""
