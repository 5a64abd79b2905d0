"""The values that the commands return, and how each is worked out. None writes a file."""
