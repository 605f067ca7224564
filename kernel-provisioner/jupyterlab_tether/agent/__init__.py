"""The agent, which travels inside a job and runs its programs on each node.

On a node this package is named `tether_agent`, so its imports are relative. It must run on Python
3.9 with only what ipykernel brings. No `__init__.py` imports anything, so that each process loads
only what its role needs.
"""
