"""The record of a kernel's executions and their outputs. docs/protocol.md gives its format."""
