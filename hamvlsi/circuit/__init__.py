"""Circuits as values, and the decks that simulate them, for any cell library."""
