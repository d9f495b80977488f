"""What to call: cases, the spec of each API, and choosing among samples."""
