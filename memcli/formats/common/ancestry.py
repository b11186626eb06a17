"""Parent links between records, and what becomes of them when records are dropped and added."""

from collections.abc import Container


class Ancestry:
    """The parent of each record, by id."""

    def __init__(self, parents: dict[str, str | None], gone: Container[str]) -> None:
        self._parents, self._gone = parents, gone

    def insert(self, new: str, before: str) -> None:
        self._parents[new], self._parents[before] = self._parents[before], new

    def parent(self, child: str) -> str | None:
        """The nearest ancestor that stays."""
        return self.survivor(self._parents[child])

    def survivor(self, start: str | None) -> str | None:
        """The record itself if it stays, or else its nearest ancestor that does."""
        trail: dict[str, None] = {}
        while start is not None and start in self._gone and start not in trail:
            trail[start] = None
            start = self._parents[start]
        start = None if start in trail else start
        # The next search skips this trail, so a long run of dropped records is walked once.
        self._parents.update(dict.fromkeys(trail, start))
        return start
