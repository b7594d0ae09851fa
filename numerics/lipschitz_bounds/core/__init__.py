"""Trusted: outward rounding, what a bound speaks of, and the certificate. Both kinds of proof share them."""
