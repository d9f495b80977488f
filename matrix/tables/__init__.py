"""Every kind of fact as a table of cells, and the rules that all commands share for matching and comparing tables."""
