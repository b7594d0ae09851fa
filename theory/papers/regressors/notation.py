"""The constants that the regressors paper names, for a page to show them by their names."""

from sympy import Symbol

from theory.papers.regressors import constants

NAMED = ((Symbol(r"C(\cdot,m)"), constants.C),)
