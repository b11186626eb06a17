"""The built-in strategies. `table` lists them and parses `NAME:key=value`."""
