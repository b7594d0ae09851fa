"""z3, and the translation to it. They are trusted only by a proof that has no certificate."""
