"""Answer a ProbLog program on bnkit's engine, or turn it into a network."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bnkit.errors import EvidenceError, LimitError, NetworkError, UnknownNameError, listing, suggest
from bnkit.files import PathLike
from bnkit.logic.grounding import STATES, Ground, Job, Key
from bnkit.logic.result import Tabulated
from bnkit.logic.worlds import enumerated
from bnkit.tables.cells import cell_name, is_blank
from bnkit.tables.display import Bar, Grid, Section

if TYPE_CHECKING:
    from bnkit.network.network import Network

_TRUTHS = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


@dataclass(frozen=True, repr=False)
class Answers(Tabulated):
    """`answers[atom]` is the probability of a query, given the evidence.

    `evaluator` is "bnkit", or "problog" for a program too wide for bnkit's engine.
    """

    probabilities: dict[str, float]
    evidence: dict[str, bool]
    evaluator: str  # "bnkit", or "problog" for a program too wide for bnkit's engine

    def __getitem__(self, atom: str) -> float:
        return self.probabilities[_spelling(atom, self.probabilities)]

    def sections(self) -> Iterator[Section]:
        if self.evidence:
            given = (atom if truth else f"not {atom}" for atom, truth in self.evidence.items())
            yield f"Given {listing(given)}."
        rows = [(atom, chance, Bar(chance)) for atom, chance in self.probabilities.items()]
        yield Grid(["query", "probability", ""], rows)
        if self.evaluator == "problog":
            yield "This program is too wide for bnkit's engine, so ProbLog's evaluator answered."

    def grid(self) -> Grid:
        return Grid(["query", "probability"], list(self.probabilities.items()))


def query(
    program: PathLike,
    evidence: Mapping[str, Any] | None = None,
    *,
    queries: Sequence[str] = (),
    trust: bool = False,
    seconds: float | None = None,
) -> Answers:
    """Find the exact probability of each query of a ProbLog program.

    Args:
        program: The path of a ProbLog program.
        evidence: True or False (or "yes" or "no") for ground atoms, beside the program's own.
        queries: Atoms to ask for, beside the program's own.
        trust: Let the program load the files and Python modules that it names.
        seconds: How long ProbLog may take to ground the program (by default 10), and then to
            evaluate a wide one (by default 60).

    Returns:
        `Answers`, which gives the probability of each atom by name.

    Example:
        >>> import bnkit
        >>> from bnkit import logic
        >>> answers = logic.query(bnkit.example("cough.pl"), {"fever": True, "crackles": True})
        >>> round(answers["pneumonia"], 3)
        0.712
    """
    job = Job(program, queries, _truths(evidence or {}), trust, seconds)
    ground = job.ground()
    _require_atoms(program, ground.queries)
    _require_probabilities(program, ground)
    given = _consistent(ground)
    if (found := enumerated(ground)) is not None:
        return Answers({atom: min(chance, 1.0) for atom, chance in found.items()}, given, "bnkit")
    from bnkit.inference.diagnosis import diagnose
    from bnkit.logic.gates import narrow_network

    atoms = ground.queries | {atom: key for atom, key, _ in ground.evidence}
    if (network := narrow_network(ground, atoms)) is None:
        return Answers(job.ground(evaluate=True).probabilities or {}, given, "problog")
    result = diagnose(network, {atom: STATES[truth] for atom, truth in given.items()})
    return Answers({atom: min(result[atom]["yes"], 1.0) for atom in ground.queries}, given, "bnkit")


def to_network(
    program: PathLike,
    *,
    target: str | None = None,
    queries: Sequence[str] = (),
    trust: bool = False,
    seconds: float | None = None,
) -> Network:
    """Turn a ProbLog program into a network to diagnose with, fit or save.

    Args:
        program: The path of a ProbLog program.
        target: The atom to diagnose; by default the first query.
        queries: Atoms to ask for, beside the program's own.
        trust: Let the program load the files and Python modules that it names.
        seconds: How long ProbLog may take to ground the program; by default 10.

    Returns:
        A `Network`. Each query, and each uncertain head without variables, is a node with the
        states no and yes.

    Example:
        >>> import bnkit
        >>> from bnkit import logic
        >>> network = logic.to_network(bnkit.example("cough.pl"))
        >>> network.target, network.states("fever")
        ('pneumonia', ('no', 'yes'))
    """
    from bnkit.logic.gates import MAX_CLIQUE_CELLS, narrow_network
    from bnkit.network.specification import MAX_NODES

    ground = Job(program, queries, (), trust, seconds).ground(heads=True)
    if ground.evidence:
        raise NetworkError(
            f"{program} has evidence on {listing(atom for atom, _, _ in ground.evidence)}, which "
            "a network cannot hold. Make it a query instead, and give it as a finding."
        )
    atoms = ground.queries | {atom: key for atom, key in ground.heads.items() if key}
    _require_atoms(program, atoms)
    target = next(iter(ground.queries), None) if target is None else _spelling(target, atoms)
    if (network := narrow_network(ground, atoms)) is None:
        raise LimitError(
            f"{program} is too wide for a network: the limits are {MAX_NODES:,} nodes and "
            f"{MAX_CLIQUE_CELLS:,} clique cells. Use 'bnkit logic query', or simplify the rules."
        )
    return replace(network, name=Path(program).stem, target=target)


def _truths(evidence: Mapping[str, Any]) -> list[tuple[str, bool]]:
    if not hasattr(evidence, "items"):
        raise EvidenceError("Give the evidence as a mapping, such as {'fever': True}.")
    words = {
        str(a): cell_name(value).lower() for a, value in evidence.items() if not is_blank(value)
    }
    for atom, word in words.items():
        if word not in _TRUTHS:
            raise EvidenceError(f"{atom} cannot be '{word}'. Give yes or no.", atom)
    return [(atom, _TRUTHS[word]) for atom, word in words.items()]


def _consistent(ground: Ground) -> dict[str, bool]:
    given: dict[str, bool] = {}
    for atom, key, truth in ground.evidence:
        if given.setdefault(atom, truth) != truth:
            raise EvidenceError(f"{atom} is given as both true and false. Keep one.", atom)
        if key == (None if truth else 0):
            raise EvidenceError(
                f"{atom}={STATES[truth]} is impossible: the program "
                f"{'never' if truth else 'always'} proves it. Check its spelling and its rules.",
                atom,
            )
    return given


def _require_atoms(program: PathLike, atoms: Mapping[str, Key]) -> None:
    if not atoms:
        raise NetworkError(
            f"{program} asks nothing. Add a line such as query(flu). or use --queries."
        )


def _require_probabilities(program: PathLike, ground: Ground) -> None:
    for outcome in (o for choice in ground.choices for o in choice if o.probability is None):
        raise NetworkError(
            f"{program}:{outcome.line}: {outcome.name} has no probability yet. Write one, or "
            "learn it with 'bnkit logic network' and 'bnkit fit'."
        )


def _spelling(atom: str, atoms: Iterable[str]) -> str:
    """An atom as ProbLog writes it, which may differ in its spaces."""
    names = list(atoms)
    same = (name for name in names if name.replace(" ", "") == str(atom).replace(" ", ""))
    if (found := atom if atom in names else next(same, None)) is None:
        raise UnknownNameError(f"There is no atom '{atom}' here. {suggest(atom, names)}")
    return found
