"""Ranked, typo-tolerant search. Everything that this package writes can be rebuilt from files and the store."""
