"""The rules of `check`. Each is a module with a function `find`, and a row in `table.py`."""
