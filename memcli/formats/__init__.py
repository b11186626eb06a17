"""One module or package for each transcript format. `table` lists them, and `common` holds what they share."""
