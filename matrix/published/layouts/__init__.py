"""The layouts in which vendors publish support tables. Each is read so that it can be edited in place."""
