"""Contracts, hooks, errors and small tools that every other part uses."""
