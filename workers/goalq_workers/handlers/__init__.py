"""What each kind of job does once it is claimed."""
