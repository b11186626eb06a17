"""Pruning inside a running agent loop."""
