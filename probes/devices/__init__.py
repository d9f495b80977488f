"""What holds for a device under any framework."""
