"""Readers and writers of file formats that others define, one format to a module."""
