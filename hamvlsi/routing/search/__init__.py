"""This package searches for a placement. Importing any module here imports Numba."""
