"""The names that readers see for bands. A clinician would take `high` for above normal."""

from dataclasses import replace

from bnkit.discretize.scale import Scale
from bnkit.discretize.spec import Score
from bnkit.families.node import repeated
from bnkit.network.network import Network

NOT_REFERENCE_RANGES = "Bands are the model's own, and are not reference ranges."
_ORDINALS = ("1st", "2nd", "3rd", "4th", "5th")  # more bands than these are numbered already


def with_neutral_bands(network: Network) -> Network:
    """The same model, in which the bands that a fit cut and named go by their limits."""
    if not network.fitted:
        return network
    scales = {
        name: replace(scale, bands=_neutral(scale)) if is_unnamed(network, name) else scale
        for name, scale in network.fitted.scales.items()
    }
    return replace(network, fitted=replace(network.fitted, scales=scales))


def limits_of(scale: Scale) -> tuple[str, ...]:
    """Each band's scores in words."""
    return tuple(map(scale.band_range, range(len(scale.bands))))


def _neutral(scale: Scale) -> tuple[str, ...]:
    """Limits that move with a covariate cannot be names, so such bands are numbered."""
    if scale.axis.trends or repeated(limits := limits_of(scale)):
        return _ORDINALS[: len(scale.bands)]
    return limits


def is_unnamed(network: Network, name: str) -> bool:
    """Whether a score's bands have default names, which the model's author did not take up."""
    node, bands = network[name], network.scales[name].bands
    assert node.score
    anchors = (findings for each in network.nodes for findings in each.anchor.values())
    anchored = {findings.get(name) for findings in anchors} - {"high", "low"}
    used = {*node.score.names, *node.codes.values(), *anchored}
    return (
        not node.score.cuts
        and bands == Score().band_names(min(len(bands), len(_ORDINALS)))
        and used.isdisjoint(bands)
    )
