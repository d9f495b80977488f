"""Everything but the calls themselves: records, scheduling, pages and the command line."""
