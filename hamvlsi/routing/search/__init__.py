"""The search for a placement. Importing any module here imports Numba."""
