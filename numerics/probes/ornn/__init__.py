"""Measurements for the ORNN paper's claims."""
