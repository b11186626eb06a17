"""The ids of passages. An id alone tells a passage's source, its neighbours, and whether it was spoken or logged.

The high bits are the number of the source. The low bits are the passage's position in one of the source's two rows:
the spoken passages come first, and then the logged ones. So the neighbours of something said are what was said next to
it, however much a tool printed in between. No passage has the first id of a row.
"""

SOURCE_BITS = 32
_ROW_LENGTH = 1 << (SOURCE_BITS - 1)


def source_of(passage_id: int) -> int:
    return passage_id >> SOURCE_BITS


def spoken_ids(source: int) -> tuple[int, int]:
    """The first and the last id of a source's row of spoken passages."""
    first = source << SOURCE_BITS
    return first, first + _ROW_LENGTH - 1


def logged_ids(source: int) -> tuple[int, int]:
    """The first and the last id of a source's row of logged passages."""
    first, last = spoken_ids(source)
    return first + _ROW_LENGTH, last + _ROW_LENGTH


def all_ids(source: int) -> tuple[int, int]:
    """The first and the last id of a source."""
    return spoken_ids(source)[0], logged_ids(source)[1]


def is_logged(passage_id: int) -> bool:
    return (passage_id & _ROW_LENGTH) != 0


def is_start_of_row(passage_id: int) -> bool:
    """Whether the id stands before all passages of its row, as `Passage.beside` does while that row is empty."""
    return passage_id % _ROW_LENGTH == 0
