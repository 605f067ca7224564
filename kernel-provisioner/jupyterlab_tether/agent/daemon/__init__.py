"""The agent's own process, which starts programs for the service and relays their traffic."""
