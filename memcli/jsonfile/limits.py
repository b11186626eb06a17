"""The largest inputs that memcli reads. Each is far above real use."""

MEGABYTE = 2**20

MAX_FILE_BYTES = 8192 * MEGABYTE
MAX_LINE_BYTES = 128 * MEGABYTE
MAX_DOCUMENT_BYTES = 512 * MEGABYTE
"""For JSON that is not one record a line, which has to be parsed whole."""
MAX_NESTING = 500
"""JSON this deep is always read. Deeper JSON is refused wherever it exhausts the parser's stack."""

MAX_EXPANSION = 200
"""How many times its own size the part of a compressed file read so far may grow, once past FREE_EXPANSION_BYTES."""
FREE_EXPANSION_BYTES = 256 * MEGABYTE
