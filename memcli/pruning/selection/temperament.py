"""How the importance-driven strategies differ."""

from typing import NamedTuple


class Temperament(NamedTuple):
    half_life_steps: float
    """A line this many steps old is worth half as much as a new one."""
    error_weight: float
    """Multiplies the worth of error lines."""
    skeleton_share: float
    """The share of the room that may go to keeping the newest steps in place, however little of them is kept."""
    standalone_tokens: int
    """An older step stays in place, rather than in a digest, if this much of it is kept."""

    def freshness(self, age_steps: float) -> float:
        return 1 / (1 + age_steps / self.half_life_steps)
