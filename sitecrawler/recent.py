"""A cache of bounded size."""

from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Recent(Generic[K, V]):
    """Holds at least the `size` entries used last, and at most twice as many.

    Two plain dicts take turns, which costs less per look-up than keeping an order.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._new: dict[K, V] = {}
        self._old: dict[K, V] = {}

    def get(self, key: K) -> V | None:
        value = self._new.get(key)
        if value is None and (value := self._old.get(key)) is not None:
            self[key] = value
        return value

    def among(self, keys: set[K]) -> dict[K, V]:
        """Return the entries that it holds for these keys. This is far quicker than to `get` each."""
        found = {key: self._new[key] for key in self._new.keys() & keys}
        if older := {key: self._old[key] for key in self._old.keys() & keys.difference(found)}:
            self.update(older)
        return found | older

    def __setitem__(self, key: K, value: V) -> None:
        if len(self._new) >= self._size:
            self._old, self._new = self._new, {}
        self._new[key] = value

    def update(self, entries: dict[K, V]) -> None:
        if len(self._new) >= self._size:
            self._old, self._new = self._new, {}
        self._new.update(entries)

    def keys(self) -> list[K]:
        return list(self._old | self._new)

    def pop(self, key: K) -> V | None:
        return self._new.pop(key, self._old.pop(key, None))

    def clear(self) -> None:
        self._old, self._new = {}, {}
