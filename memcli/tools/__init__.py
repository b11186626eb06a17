"""The tools that an agent is given: `recall`, `show` and `remember`."""
