"""The norm calculus: it bounds a layer by its structure, and closes the bound for every depth."""
