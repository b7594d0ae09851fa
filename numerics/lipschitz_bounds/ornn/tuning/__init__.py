"""The searches for an ORNN's multipliers. They only propose, so a fault here costs tightness."""
