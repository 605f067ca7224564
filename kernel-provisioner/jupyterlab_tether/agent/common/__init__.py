"""The types and small helpers that every part of the agent may use."""
