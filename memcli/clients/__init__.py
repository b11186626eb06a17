"""The agent programs that memcli works with: one package for each, and a row in `table`."""
