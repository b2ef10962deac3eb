"""A progress bar that appears only when the wait is long enough to want one."""

import time
from typing import Any, Self

PATIENCE = 2.0  # seconds


class Progress:
    """Count steps, and show them as plain text, which terminals and notebooks both render."""

    def __init__(self, total: int, title: str) -> None:
        self.total, self.title, self.done = total, title, 0
        self._start = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def step(self) -> None:
        self.done += 1
        self.total = max(self.total, self.done)
        if self._bar is not None:
            self._bar.total = self.total
            self._bar.update()
        elif time.monotonic() - self._start > PATIENCE:
            from tqdm import tqdm

            self._bar = tqdm(total=self.total, initial=self.done, desc=self.title, leave=False)
