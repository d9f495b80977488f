"""A program's saved calls: describing each without its data, and making it again on a device."""
