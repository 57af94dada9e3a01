"""Faces people: the command line, HTTP, the web page and the embedded Redis."""
