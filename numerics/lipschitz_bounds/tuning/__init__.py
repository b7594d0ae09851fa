"""The searches for small upper bounds. They only propose: `upper` proves, so a fault here costs tightness."""
