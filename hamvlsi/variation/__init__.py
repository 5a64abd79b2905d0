"""What real chips will do: mismatch, noise and yield, and the jobs that find them."""
