"""The steps of `lemmacheck certify` and `recheck`, their report, and the saved certificate."""
