"""Trusted: the rules of proof, and the replay that turns a proof into the verdict `proved`."""
