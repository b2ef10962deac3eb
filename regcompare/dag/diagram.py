"""The diagram that users hold: it checks their names, then asks the criterion or the plot."""

from __future__ import annotations

import difflib
import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING

import networkx as nx

from regcompare.dag.adjustment import Criterion, Verdict
from regcompare.dag.syntax import parse, quote
from regcompare.errors import RegcompareError, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from regcompare.files import PathLike
    from regcompare.labels import Labels

MOST_SETS = 10_000


class DAG:
    """A causal diagram.

    Parameters
    ----------
    text : str
        Arrows in dagitty's syntax, such as ``"z -> {x y}; x -> m -> y"``, or the model code that
        dagitty.net exports. ``a <-> b`` stands for an unobserved common cause.
    unobserved : list of str, optional
        Variables that cannot be adjusted for, besides those marked ``[latent]``.

    Examples
    --------
    >>> dag = DAG("frac -> {expend sat}; expend -> salary -> sat")
    >>> dag.adjustment_sets("expend", "sat")
    [{'frac'}]
    >>> dag.check("expend", "sat", [])
    the back door expend <- frac -> sat is open
    >>> dag.check("expend", "sat", ["frac", "salary"])
    salary is a mediator (expend -> salary -> sat)
    """

    def __init__(self, text: str, *, unobserved: Iterable[str] = ()) -> None:
        if not isinstance(text, str):
            raise RegcompareError(
                f'A DAG is written as text, such as "z -> x; z -> y", not a {type(text).__name__}.'
            )
        self._graph, self._pairs = parse(text)
        if not self._graph:
            raise RegcompareError('The DAG has no variables. Write arrows, such as "z -> x".')
        if not nx.is_directed_acyclic_graph(self._graph):
            cycle = [name for name, _ in nx.find_cycle(self._graph)]
            raise RegcompareError(
                f"The DAG has a cycle: {' -> '.join([*cycle, cycle[0]])}. Remove an arrow, give a "
                "variable one node for each time, or write a <-> b for a common cause."
            )
        for a, b in self._pairs:
            if a == b:
                raise RegcompareError(f"{a} <-> {a} joins a variable to itself. Remove it.")
        for name in self._known(unobserved):
            self._graph.nodes[name]["unobserved"] = True

    @property
    def variables(self) -> list[str]:
        """Every variable, in the order first written."""
        return list(self._graph)

    @property
    def unobserved(self) -> list[str]:
        """The variables that cannot be adjusted for."""
        return self.marked("unobserved")

    def adjustment_sets(
        self, exposure: str | None = None, outcome: str | None = None, *, effect: str = "total"
    ) -> list[set[str]]:
        """List the minimal sets of observed variables that identify an effect, smallest first.

        Parameters
        ----------
        exposure, outcome : str, optional
            Left out, the variables marked ``[exposure]`` and ``[outcome]``.
        effect : {"total", "direct"}
            The effect along all causal paths, or along the exposure's own arrow alone.

        Returns
        -------
        list of set
            ``[set()]`` means that no adjustment is needed; ``[]``, that none is enough.
            More than 10,000 sets are refused.
        """
        criterion = self._criterion(exposure, outcome, effect)
        observed = set(self._graph) - set(self.unobserved)
        found = list(itertools.islice(criterion.minimal_sets(observed), MOST_SETS + 1))
        if len(found) > MOST_SETS:
            raise RegcompareError(
                f"There are more than {MOST_SETS:,} minimal adjustment sets. List the variables "
                "that you lack in unobserved=, or judge the set that you have in mind with check()."
            )
        return [set(names) for names in sorted(found, key=lambda s: (len(s), sorted(s)))]

    def check(
        self,
        exposure: str | None = None,
        outcome: str | None = None,
        adjusted: Iterable[str] | None = None,
        *,
        effect: str = "total",
    ) -> Verdict:
        """Judge whether adjusting for some variables identifies an effect.

        Parameters
        ----------
        exposure, outcome, effect
            As in `adjustment_sets`.
        adjusted : list of str, optional
            The model's other variables; the set need not be minimal. Left out, the variables
            marked ``[adjusted]``, if any.

        Returns
        -------
        Verdict
            True if the adjustment is valid. It prints as "valid", or as the reasons why not.
        """
        criterion = self._criterion(exposure, outcome, effect)
        names = set(self._chosen("adjusted", adjusted))
        if ends := names & {criterion.exposure, criterion.outcome}:
            raise RegcompareError(
                f"The exposure and the outcome cannot be adjusted for. Leave out "
                f"{listing(sorted(ends))}."
            )
        if hidden := names.intersection(self.unobserved):
            raise RegcompareError(
                f"The DAG marks {listing(sorted(hidden))} as unobserved, and what is unobserved "
                "cannot be adjusted for. Change the DAG or the adjustment."
            )
        return criterion.judge(names)

    def plot(
        self,
        exposure: str | None = None,
        outcome: str | None = None,
        adjusted: Iterable[str] | None = None,
        *,
        labels: Labels | None = None,
        ax: Axes | None = None,
        width: str | float | None = None,
        path: PathLike | None = None,
        dpi: float = 300,
    ) -> Axes:
        """Draw the diagram, causes to the left, or as laid out if every variable has a ``pos``.

        Parameters
        ----------
        exposure, outcome, adjusted : optional
            Variables to shade and caption. Left out, those that the diagram marks.
        labels : dict, optional
            Words to show in place of names.
        ax : matplotlib.axes.Axes, optional
            Where to draw; the diagram shrinks to fit.
        width : str or float, optional
            The width of a new figure: ``"single"``, ``"double"``, ``"120mm"``, or inches.
        path : str or Path, optional
            A PDF, SVG, PNG or TIFF file to write, the last two at `dpi`.
        """
        from regcompare.plots.dag import plot_dag

        given = {"adjusted": adjusted, "unobserved": None, "exposure": exposure, "outcome": outcome}
        roles = {name: role for role, names in given.items() for name in self._chosen(role, names)}
        return plot_dag(
            self._graph, self._pairs, roles, labels=labels, ax=ax, width=width, path=path, dpi=dpi
        )

    def __str__(self) -> str:
        """Write the diagram as dagitty.net reads it."""
        lines = []
        for name, marks in self._graph.nodes.items():
            words = ["latent" if key == "unobserved" else key for key in marks if key != "pos"]
            if "pos" in marks:
                words.append('pos="{},{}"'.format(*marks["pos"]))
            lines.append(quote(name) + (f" [{','.join(words)}]" if words else ""))
        lines += [f"{quote(a)} -> {quote(b)}" for a, b in self._graph.edges]
        lines += [f"{quote(a)} <-> {quote(b)}" for a, b in self._pairs]
        return "\n".join(["dag {", *lines, "}"])

    __repr__ = __str__

    def marked(self, role: str) -> list[str]:
        return list(nx.get_node_attributes(self._graph, role))

    def _known(self, names: Iterable[str]) -> list[str]:
        names = (
            list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
        )
        for name in names:
            if name not in self._graph:
                close = difflib.get_close_matches(str(name), self.variables, n=1)
                raise RegcompareError(
                    f"{name!r} is not in the DAG, which has {listing(self._graph, 20)}. "
                    + (f"Did you mean {close[0]!r}?" if close else "Add it, with its arrows.")
                )
        return names

    def _chosen(self, role: str, names: Iterable[str] | None) -> list[str]:
        return self.marked(role) if names is None else self._known(names)

    def _end(self, role: str, name: str | None) -> str:
        names = self._chosen(role, name)
        if len(names) != 1:
            raise RegcompareError(
                f"One {role} is needed, and there is {listing(names) or 'none'}. Pass its name as "
                f"{role}=, or mark one variable [{role}] in the DAG."
            )
        return names[0]

    def _criterion(self, exposure: str | None, outcome: str | None, effect: str) -> Criterion:
        exposure, outcome = self._end("exposure", exposure), self._end("outcome", outcome)
        if exposure == outcome:
            raise RegcompareError(f"{exposure!r} is both exposure and outcome. Name two variables.")
        graph = self._graph.copy()
        graph.add_edges_from((pair, end) for pair in self._pairs for end in pair)
        return Criterion(graph, exposure, outcome, effect)
