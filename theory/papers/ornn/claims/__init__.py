"""The ORNN paper's claims, one file for each subject. `PAPER.sections` gives their order."""
