"""Finding and splicing JSON values in a file's bytes. Nothing here knows a transcript format."""
