"""The rules of `check`, permission policies, and the search for secrets."""
