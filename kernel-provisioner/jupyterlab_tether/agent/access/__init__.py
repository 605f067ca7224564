"""The user's ways into a node besides a kernel: terminals, and the ports of web apps."""
