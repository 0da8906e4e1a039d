"""The web page for designing SFA networks. Only `worker` loads torch, in a process of its own."""
