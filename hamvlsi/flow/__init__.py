"""The commands as Python functions. Each orders its stages and writes their files."""
