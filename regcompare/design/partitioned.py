"""A sample that stays in a Dask frame. This is the only module that knows of Dask.

Each pass rebuilds a partition's rows and gives them to the same two functions, summarise and
merge, that a frame in memory gets. Models run side by side in threads, and a pass starts once
all of them are waiting for one, so they share the reading.
"""

import functools
import operator
import sys
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from regcompare.design.expression import Expression
from regcompare.design.factors import Factor, Raw, Survey, is_row_by_row, survey_factor
from regcompare.design.plan import Plan, read_raw, row_options, snapshot
from regcompare.design.rows import Rows
from regcompare.design.sample import S, Sample, map_blocks
from regcompare.design.transforms import Unlearnt
from regcompare.errors import RegcompareError
from regcompare.progress import Progress

PILOT_ROWS = 50_000
_FAN_IN = 8  # partitions whose summaries are merged on a worker
_PATIENCE = 30.0  # seconds that a model waits for the others to ask for a pass

_shipping = ContextVar("shipping", default=False)


def is_partitioned(data: Any) -> bool:
    """Tell whether `data` is a Dask frame, without importing Dask."""
    return isinstance(data, getattr(sys.modules.get("dask.dataframe"), "DataFrame", ()))


@dataclass(frozen=True)
class _Census:
    """What one pass learns about the rows. A factor still learning its state gives `Unlearnt`."""

    total: int
    size: int
    missing: Counter[str]
    text: frozenset[str]
    weight: np.ndarray  # the sum of the sampling weights, and the count that it is over
    surveys: dict[str, Any]
    pilot: list[pd.DataFrame]

    def __add__(self, other: "_Census") -> "_Census":
        surveys = self.surveys | other.surveys
        for key in self.surveys.keys() & other.surveys.keys():
            surveys[key] = self.surveys[key].merged(other.surveys[key])
        sums = (a + b for a, b in zip(self._sums(), other._sums(), strict=True))
        total, size, missing, weight, pilot = sums
        return _Census(total, size, missing, self.text | other.text, weight, surveys, pilot)

    def _sums(self) -> tuple:
        return self.total, self.size, self.missing, self.weight, self.pilot


def _check_row_by_row(x: Expression, survey: Survey, raw: Raw, values: np.ndarray) -> None:
    if not is_row_by_row(Factor(x, survey.levels, width=survey.width), raw, values):
        raise RegcompareError(
            f"{x.name} depends on the other rows, so it would differ from one partition to the "
            "next. Write center(x) or standardize(x), or compute the column with Dask first."
        )


def _take_census(plan: Plan, pilot_rows: int, frame: pd.DataFrame) -> _Census:
    whole = read_raw(frame, plan.columns)
    kept, missing = plan.choose(whole)
    raw = snapshot(whole, kept, private=False)
    size = len(raw.index)
    census = _Census(len(frame), size, Counter(missing), raw.text, np.zeros(2), {}, [])
    if not size:
        return census
    per_row = row_options(raw, plan.options, unit=1.0)
    if "sampling_weights" in plan.options:
        freq = per_row.get("freq", np.ones(size))
        census.weight[:] = per_row["weights"] @ freq, freq.sum()
    for key, x in plan.expressions.items():
        try:
            survey, values = survey_factor(x, raw, per_row.get("freq"), partial=True)
        except Unlearnt as unlearnt:
            census.surveys[key] = unlearnt
            continue
        _check_row_by_row(x, survey, raw, values)
        census.surveys[key] = survey
    picked = np.linspace(0, size - 1, min(size, pilot_rows)).astype(int)
    census.pilot.append(frame.take(picked if kept.all() else np.flatnonzero(kept)[picked]))
    return census


class PartitionedSample(Sample):
    """The common sample of a Dask frame. It has every part of `Sample` but the rows themselves."""

    in_memory = False

    def __init__(self, plan: Plan, data: Any) -> None:
        for option, name in plan.options.items():
            if name not in data.columns:
                raise RegcompareError(f"With a Dask frame, {option}= must be a column name.")
        self._plan, self._frame = plan, data[plan.columns]
        self._start_queue()
        share = -(-PILOT_ROWS // data.npartitions)
        # center(x) and its like take a pass each to learn their state; nested ones, one a level.
        while True:
            census = _run(self._frame, functools.partial(_take_census, plan, share), operator.add)
            lessons = {k: x for k, x in census.surveys.items() if isinstance(x, Unlearnt)}
            if not lessons:
                break
            for key, lesson in lessons.items():
                plan.expressions[key].learn(lesson)

        missing = {name: census.missing[name] for name in [*plan.columns, *census.missing]}
        self.missing = {name: count for name, count in missing.items() if count}
        plan.report(self.missing, census.size, census.total)
        # Partitions by year each hold one year, so only their mixture shows year - year.mean().
        pilot = pd.concat(census.pilot)
        mixed = self._raw_of(pilot)
        self._categories = mixed.categories
        for x in (x for x in plan.expressions.values() if x.variable is None):
            survey, values = survey_factor(x, mixed, None)
            _check_row_by_row(x, survey, mixed, values)
        surveys: dict[str, Survey] = census.surveys
        settled = {key: surveys[key].settle(x) for key, x in plan.expressions.items()}
        self.factors = {key: factor for key, (factor, _) in settled.items()}
        self.contrasts = {key: contrast for key, (_, contrast) in settled.items()}
        self.options, self.columns = plan.options, {}
        self.memo = {("row by row", key): True for key in self.factors}
        self._counts, self._text = (census.size, census.total - census.size), census.text
        self._unit = census.weight[0] / census.weight[1] if census.weight[1] else None
        self._pilot = self._rows_of(pilot)

    @property
    def size(self) -> int:
        return self._counts[0]

    @property
    def dropped(self) -> int:
        return self._counts[1]

    @property
    def text(self) -> frozenset[str]:
        return self._text

    @property
    def categories(self) -> dict[str, pd.CategoricalDtype]:
        return self._categories

    def __getattr__(self, name: str) -> Any:
        if name in ("rows", "raw", "left_out", "kept"):
            raise RegcompareError(
                "This needs the rows in memory, and the data are a Dask frame. Fit a sample that "
                "fits in memory, such as data.sample(frac=0.01, random_state=1).compute()."
            )
        raise AttributeError(name)

    def __repr__(self) -> str:
        return f"PartitionedSample({self.size:,} rows)"

    def pilot(self, size: int) -> Rows:
        return self._pilot.select(slice(None, None, max(1, self._pilot.size // size)))

    def _raw_of(self, frame: pd.DataFrame) -> Raw:
        whole = read_raw(frame, self._plan.columns)
        return snapshot(whole, self._plan.choose(whole)[0], private=False)

    def _rows_of(self, frame: pd.DataFrame) -> Any:
        """Return a partition's evaluated rows, or None if it has none."""
        raw = self._raw_of(frame)
        if not len(raw.index):
            return None
        values = {key: factor.evaluate(raw) for key, factor in self.factors.items()}
        rows = Rows(len(raw.index), values, **row_options(raw, self.options, self._unit))
        # Labels, unlike codes, mean the same in every partition.
        return rows if rows.cluster is None else replace(rows, cluster=np.asarray(rows.cluster))

    def reduce(
        self,
        summarise: Callable[[Rows], S],
        merge: Callable[[S, S], S] = operator.add,
        *,
        width: int = 1,
    ) -> S:
        answer: Future[S] = Future()
        with self._lock:
            self._waiting.append(((summarise, merge, width), answer))
            self._pass_if_all_wait()
        # Another model may be blocked on a lock that this one holds, so never wait for ever.
        if not wait([answer], _PATIENCE).done:
            with self._lock:
                if not answer.done():
                    self._pass()
        return answer.result()

    def each(self, jobs: Sequence[Callable[[], S]]) -> list[S]:
        def run(job: Callable[[], S]) -> S:
            try:
                return job()
            finally:
                with self._lock:
                    self._running -= 1
                    self._pass_if_all_wait()

        self._running += len(jobs) - 1  # the caller waits while they run
        try:
            with ThreadPoolExecutor(len(jobs)) as pool:
                return list(pool.map(run, jobs))
        finally:
            self._running += 1

    def _start_queue(self) -> None:
        self._lock, self._running = threading.Lock(), 1
        self._waiting: list[tuple[tuple, Future]] = []

    def _pass_if_all_wait(self) -> None:
        if self._waiting and len(self._waiting) >= self._running:
            self._pass()

    def _pass(self) -> None:
        (requests, answers), self._waiting = zip(*self._waiting, strict=True), []

        def summarise(frame: pd.DataFrame) -> list | None:
            if (rows := self._rows_of(frame)) is None:
                return None
            return [
                functools.reduce(merge, map_blocks(function, rows, width, threads=False))
                for function, merge, width in requests
            ]

        def merge(a: list | None, b: list | None) -> list | None:
            if a is None or b is None:
                return a or b
            return [request[1](x, y) for request, x, y in zip(requests, a, b, strict=True)]

        try:
            for answer, summary in zip(answers, _run(self._frame, summarise, merge), strict=True):
                answer.set_result(summary)
        except BaseException as error:
            for answer in answers:
                answer.set_exception(error)

    def __getstate__(self) -> dict[str, Any]:
        local = {"_lock", "_running", "_waiting", "contrasts"}
        local |= {"_frame", "_pilot"} if _shipping.get() else set()
        return {name: value for name, value in vars(self).items() if name not in local}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_queue()


def _run(frame: Any, summarise: Callable, merge: Callable) -> Any:
    """Summarise every partition on the scheduler in use, and merge the summaries in order."""
    import dask
    from dask.callbacks import Callback

    token = _shipping.set(True)
    try:
        work = cloudpickle.dumps((summarise, merge))
    finally:
        _shipping.reset(token)
    # map_partitions fuses with the reading, so no partition waits in a worker's memory.
    parts = frame.map_partitions(
        functools.partial(_summarised, work), meta=pd.Series(dtype=object), enforce_metadata=False
    ).to_delayed()
    combine = dask.delayed(functools.partial(_merged, work), name="merge", pure=False)
    groups = [combine(*parts[i : i + _FAN_IN]) for i in range(0, len(parts), _FAN_IN)]

    with Progress(len(groups), "Reading the data") as progress:
        client = getattr(dask.base.get_scheduler(collections=groups), "__self__", None)
        if hasattr(client, "compute"):  # a distributed client, which runs no callbacks
            futures = client.compute(groups)[::-1]  # type: ignore[union-attr]

            def fetched(_: Any) -> Any:
                summary = futures.pop().result()
                progress.step()
                return summary

            return functools.reduce(merge, map(fetched, groups))
        keys = {group.key for group in groups}
        counter = Callback(posttask=lambda key, *_: progress.step() if key in keys else None)
        return functools.reduce(merge, dask.compute(*groups, callbacks=[counter._callback]))


def _summarised(work: bytes, frame: pd.DataFrame) -> pd.Series:
    boxed = np.empty(1, dtype=object)
    boxed[0] = cloudpickle.loads(work)[0](frame)
    return pd.Series(boxed)


def _merged(work: bytes, *parts: pd.Series) -> Any:
    return functools.reduce(cloudpickle.loads(work)[1], (part.iloc[0] for part in parts))
