"""Checks a submitted result, and says what it could not check."""
