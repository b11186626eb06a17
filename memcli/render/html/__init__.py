"""Self-contained pages. They load nothing, and credentials are taken out of all the text that they show."""
