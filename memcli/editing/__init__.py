"""Changes to a transcript's file: patching, repair, redaction and conversion."""
