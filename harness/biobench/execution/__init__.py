"""Runs tasks: in this process, in workers or on Dask."""
