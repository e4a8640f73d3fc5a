"""R's random stream: the same numbers from the same seed."""

from discrim.random.stream import RRandom

__all__ = ["RRandom"]
