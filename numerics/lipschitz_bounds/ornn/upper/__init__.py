"""Trusted: what turns an ORNN, and the choices of a search or a certificate, into upper bounds."""
