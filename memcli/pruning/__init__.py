"""Strategies propose edits; the engine applies them, and owns the invariants and the budget."""
