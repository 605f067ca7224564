"""Dask's scheduler and workers, and the client inside the kernel."""
