"""Section 3: the bounds on states and derivatives, against generated, climbed and trained networks."""
