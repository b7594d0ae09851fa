"""Runs the prover, the kernel and the search for witnesses on a claim."""

from theory.checker.verdicts import check as check
