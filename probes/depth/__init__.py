"""Full depth, for every framework: edge inputs, the search for limits, and backward."""
