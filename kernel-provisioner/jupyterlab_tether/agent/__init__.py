"""The agent travels inside each job as `tether_agent`. It needs Python 3.9 and ipykernel alone."""
