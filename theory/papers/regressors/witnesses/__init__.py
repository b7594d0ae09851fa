"""Small networks, metric spaces and learners in exact arithmetic, on which the counterexamples run."""
