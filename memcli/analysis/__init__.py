"""What can be said about a transcript without changing it: tokens, usage, cost and importance."""
