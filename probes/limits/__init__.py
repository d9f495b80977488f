"""Edge inputs, the search for limits, and backward, for every framework."""
