"""The link to the service, and the wire formats that the agent reads and writes."""
