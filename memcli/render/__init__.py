"""Terminal, JSON and HTML views of the library's reports."""
