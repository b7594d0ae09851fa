"""Writes a proved scalar claim as a Coq file, in which Coq checks the proof again by its own means."""
