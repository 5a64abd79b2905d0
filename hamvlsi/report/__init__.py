"""Results as pictures, tables and datasheets."""
