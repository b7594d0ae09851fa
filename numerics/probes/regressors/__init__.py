"""Measurements for the regressors paper's claims."""
