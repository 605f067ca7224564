"""The numbers of the kernel's five unix sockets, which Jupyter treats as ports."""

PORTS = {"shell_port": 1, "iopub_port": 2, "stdin_port": 3, "control_port": 4, "hb_port": 5}
