"""Small networks and learning problems in exact arithmetic, on which the counterexamples run."""
