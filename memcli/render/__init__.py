"""Terminal and HTML views of the operations' reports."""
