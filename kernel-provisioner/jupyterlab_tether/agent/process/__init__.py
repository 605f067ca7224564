"""Starting, measuring and ending the node's processes."""
