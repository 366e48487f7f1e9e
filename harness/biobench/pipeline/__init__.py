"""A system as a graph of tasks."""
