"""Pruning and memory inside a Python agent's own loop."""
