"""What each latent class looks like, how large it is, and how cleanly cases fall into it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnkit.discretize.sample import Sample
from bnkit.discretize.scale import Scale, short
from bnkit.evaluation.classification import Classification
from bnkit.network.evidence.encoding import Evidence
from bnkit.network.network import Network
from bnkit.tables.display import Grid

_LONG = 60  # rows of states, past which a numbered item is printed as its mean
_NUMBERED = re.compile(r"-?\d+(\.\d+)?(?=$|[ .:)=])")


@dataclass(frozen=True)
class Profile:
    """One latent node. `chances[child]` is P(state or band | class), with a row for each class."""

    name: str
    sizes: dict[str, float]
    entropy: float  # 1 if every case's class is certain, 0 if none is told at all
    chances: dict[str, pd.DataFrame]
    medians: dict[str, list[float]]  # of each score in each class, at the covariates' means
    spreads: dict[str, list[float]]  # of the scores that have one for each class
    symmetric: set[str]  # the scores whose medians are their means
    censored: set[str]  # those with a floor or a ceiling, which their figures see past
    classification: pd.DataFrame  # the mean probability of each class, by the likeliest

    def to_frame(self) -> pd.DataFrame:
        """A column for each class."""
        return pd.DataFrame(self._rows(brief=False), columns=["finding", *self.sizes])

    def grids(self) -> list[Grid]:
        title = f"Classification{self._of}: mean probabilities, by the likeliest class"
        return [self.grid(), Grid.of(self.classification.round(3), title)]

    def to_dict(self) -> dict[str, Any]:
        return {
            "sizes": self.sizes,
            "entropy": self.entropy,
            "profiles": {child: frame.to_dict("index") for child, frame in self.chances.items()},
            "medians": self.medians,
            "spreads": self.spreads,
            "censored": sorted(self.censored),
            "classification": self.classification.to_dict("records"),
        }

    def grid(self) -> Grid:
        title = f"Classes{self._of} (entropy {self.entropy:.2f})"
        if self.censored:
            title += ". Uncensored: as the score would be without its floor or ceiling"
        return Grid(("", *self.sizes), self._rows(brief=True), title)

    @property
    def _of(self) -> str:
        return "" if self.name == "class" else f" of {self.name}"

    def _rows(self, brief: bool) -> list[tuple[object, ...]]:
        of_scores, digits = (short, 3) if brief else (float, 8)
        long = brief and sum(frame.shape[1] for frame in self.chances.values()) > _LONG
        rows: list[tuple[object, ...]] = [("share of cases", *self.sizes.values())]
        for child, frame in self.chances.items():
            if child in self.medians:
                centre = "mean" if child in self.symmetric else "median"
                kind = "uncensored " * (child in self.censored)
                rows.append((f"{child}, {kind}{centre}", *map(of_scores, self.medians[child])))
                if child in self.spreads:
                    rows.append((f"{child}, {kind}SD", *map(of_scores, self.spreads[child])))
            elif long and (answers := numbered_answers(list(frame))):
                rows.append((f"{child}, mean answer", *frame @ np.array(answers)))
            else:
                shown = frame.iloc[:, 1:] if frame.shape[1] == 2 else frame
                rows += [
                    (f"{child} = {state}", *column) for state, column in shown.round(digits).items()
                ]
        return rows


def profile(model: Network, latent: int, evidence: Evidence) -> Profile:
    node, structure = model.nodes[latent], model.structure
    found = Classification.of(model, model.points[0], latent, evidence)
    beliefs = model.given_each(latent, np.eye(len(node.states))).beliefs[:, :, 0]
    chances, medians, spreads = {}, {}, {}
    for child in model.indicators(latent):
        reader, levels = model.readers[model.nodes[child].name], beliefs[structure.spans[child]]
        table = (reader.certainties @ levels).T
        chances[reader.name] = pd.DataFrame(table, node.states, reader.states)
        if (own := class_moments(model, latent, child)) is not None:
            medians[reader.name], spreads[reader.name] = own[..., 0].tolist()
        elif reader.scale and reader.scale.span:
            medians[reader.name] = [_median(reader.scale, shares) for shares in levels.T]
    symmetric = {name for name in spreads if not model.scales[name].axis.name}
    sizes = dict(zip(node.states, found.sizes.tolist(), strict=True))
    return Profile(
        node.name,
        sizes,
        found.entropy,
        chances,
        medians,
        spreads,
        symmetric,
        {n for n in spreads if np.isfinite([model.scales[n].floor, model.scales[n].ceiling]).any()},
        found.to_frame(node.states),
    )


def class_moments(model: Network, latent: int, score: int) -> np.ndarray | None:
    """A score's centres and spreads, shaped (2, classes, sets), if they are its parameters."""
    node, found = model.nodes[latent], model.family_of[score].parameters(score, model.points)
    values = {(each.name, each.given): each.values for each in found if each.scale != "share"}
    centre = "median" if any(name == "median" for name, _ in values) else "mean"
    keys = [(name, f"{node.name}={state}") for name in (centre, "sd") for state in node.states]
    if not values.keys() >= set(keys):
        return None
    return np.reshape([values[key] for key in keys], (2, len(node.states), -1))


def numbered_answers(states: Sequence[str]) -> tuple[float, ...]:
    """The numbers that three states or more begin with, as in '2 Quite well'; otherwise none."""
    found = [_NUMBERED.match(state) for state in states]
    numbers = tuple(float(match[0]) for match in found if match)
    return numbers if len(set(numbers)) == len(states) > 2 else ()


def _median(scale: Scale, shares: np.ndarray) -> float:
    levels, steps = np.divmod(np.arange(100 * len(shares)), 100)
    sample = Sample.of(scale.draw(levels, (steps + 0.5) / 100), shares[levels] + 1e-12)
    return float(scale.axis.score(sample.quantiles(np.array(0.5))))
