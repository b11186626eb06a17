"""What outlives a context window: the archive of cuts, remembered facts, and the search over both."""
