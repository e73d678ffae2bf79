"""How a long task on a job reports its progress, and is told to stop."""

from collections.abc import Callable


class AbandonedError(Exception):
    """The user asked to stop. The next run does what is left."""


# Called with the name of the step, the rows done and the rows in all. It may raise `AbandonedError`.
Progress = Callable[[str, int, int], None]
