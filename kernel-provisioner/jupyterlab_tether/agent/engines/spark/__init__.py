"""Spark's master, workers and driver, and the session inside the kernel."""
