"""Reading and patching transcript files. `table` lists the formats, `reading` loads, `patch` edits."""
