"""What a cell library is, and a folder for each one."""
