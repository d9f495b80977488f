"""Deciding whether a device's result agrees with the CPU's."""
