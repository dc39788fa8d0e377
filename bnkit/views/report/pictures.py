"""A report's figures: those of the model itself, and its curves of accuracy."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from bnkit.evaluation.result import Evaluation
from bnkit.evaluation.validation import Validation
from bnkit.network.network import Network
from bnkit.views.accuracy import plot_calibration, plot_net_benefit, plot_roc
from bnkit.views.cuts import plot_scale
from bnkit.views.drawing import is_drawable
from bnkit.views.form.bands import with_neutral_bands
from bnkit.views.network import plot_network
from bnkit.views.profiles import plot_profiles, profiled_nodes
from bnkit.views.report.markup import figure
from bnkit.views.report.panels import panel

_MOST_PANELS = 24  # of one kind; the tables beside them are complete
_CURVES = (plot_calibration, plot_roc, plot_net_benefit)
_CURVE, _SCALE = (3.3, 3.4), (3.3, 2.3)  # in inches: two abreast on paper, and three on a screen


class Portrait(NamedTuple):
    """A model's figures as HTML. Each is empty if there is nothing to draw."""

    network: str
    scores: str
    classes: str

    @classmethod
    def of(cls, model: Network) -> Portrait:
        shown = with_neutral_bands(model)
        whole = [panel(plot_network, _main_fit(shown))] if is_drawable(model) else []
        scores, latents = list(model.scales)[:_MOST_PANELS], profiled_nodes(model)[:_MOST_PANELS]
        return cls(
            figure("The network, with each probability before any finding", whole),
            figure(
                "How each score is read", [panel(plot_scale, model, n, size=_SCALE) for n in scores]
            ),
            figure("What each class is like", [panel(plot_profiles, shown, n) for n in latents]),
        )


def curves(result: Evaluation | Validation) -> str:
    """A figure for each outcome."""
    own = next(iter(result.compared().values()))
    return "\n".join(
        figure(
            f"{outcome}: {own.events(outcome):,} of {own.cases:,} cases",
            [panel(plot, result, outcome, size=_CURVE) for plot in _CURVES],
        )
        for outcome in own.seen_outcomes[:_MOST_PANELS]
    )


def _main_fit(model: Network) -> Network:
    """Without the replicates, whose mean would differ a little from the figures in the tables."""
    if not model.fitted:
        return model
    values = {name: own[:1] for name, own in model.fitted.values.items()}
    return model.with_fit(replace(model.fitted, replicates={}, values=values))
