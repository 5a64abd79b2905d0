"""What a target is, and a folder for each one."""
