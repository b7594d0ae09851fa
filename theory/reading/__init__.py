"""Reads LaTeX into formulas, and refuses what has two readings.

The way of a formula: `pieces` and `macros` (what TeX sees), `tokens` and `bars` (what a reader sees),
`grammar.lark` (brackets and precedence), `terms` and `sentences` (how far each operator reaches), `kinds`
(what each letter stands for), `building` (sympy, unevaluated) and `lemmas` (the whole, with its hypotheses).
"""
