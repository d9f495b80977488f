"""Making one call on the CPU or the device, through what a framework provides."""
