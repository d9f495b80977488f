"""The service in a worker process: one cell from start to end, device health and CPU fallback."""
