"""The programs that run a Jupyter kernel."""
