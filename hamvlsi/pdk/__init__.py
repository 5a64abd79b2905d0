"""What a process is, and a folder of facts for each one."""
