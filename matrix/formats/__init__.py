"""Formats that others define: each module reads or writes one."""
