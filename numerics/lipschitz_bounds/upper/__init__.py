"""Trusted: what turns a graph, and the choices of a search or a certificate, into an upper bound."""
