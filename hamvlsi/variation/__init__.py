"""This package predicts and measures what fabricated chips do: mismatch, noise and yield."""
