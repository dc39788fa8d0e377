"""Commands that show a model: serve, publish, plot and report."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

import bnkit
from bnkit.cli.checking import MEASURES, add_bootstrap, add_folds, add_measures
from bnkit.cli.common import Input, add_json, add_output, add_seed, given, note, print_json
from bnkit.cli.modelling import WEIGHTS, add_data, add_weights
from bnkit.cli.using import add_base_rates, add_model, read_evidence
from bnkit.errors import BnkitError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bnkit.network.network import Network

_OF_FINDINGS = ("network", "contributions")
_OF_THE_MODEL = ("scale", "profiles")
_OF_CASES = ("calibration", "roc", "net_benefit", "traces")


def add_serve(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    _add_target(parser)
    add_base_rates(parser)
    parser.add_argument("--port", type=int, help="default: a free one, the same each time")
    parser.add_argument(
        "--no-browser", dest="browser", action="store_false", help="only print the address"
    )
    parser.set_defaults(run=_serve)


def _serve(arguments: argparse.Namespace) -> None:
    from bnkit.views.form.server import serve

    serve(arguments.model, **given(arguments, "target", "base_rates", "port", "browser"))


def add_publish(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_output(parser, "FILE", "form", "the HTML file to write", required=True)
    _add_target(parser)
    add_base_rates(parser)
    parser.add_argument(
        "--runtime", metavar="FOLDER", help="holds Python for the browser (default: fetch it once)"
    )
    add_json(parser)
    parser.set_defaults(run=_publish)


def _publish(arguments: argparse.Namespace) -> None:
    options = given(arguments, "target", "base_rates", "runtime", "force")
    size = bnkit.publish(arguments.model, arguments.output, **options).stat().st_size
    note(f"Wrote {arguments.output} ({size / 1e6:.1f} MB). It holds the model, and opens offline.")
    if arguments.json:
        print_json({"path": arguments.output, "bytes": size})


def add_plot(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "names",
        metavar="NAME",
        nargs="*",
        help="findings as NODE=VALUE, for network and contributions; for the other figures, "
        "the scores, classes or outcomes to draw (default: all)",
    )
    figures = (*_OF_FINDINGS, *_OF_THE_MODEL, *_OF_CASES)
    parser.add_argument("--figure", choices=figures, default="network", help="default: network")
    parser.add_argument("--data", type=Input, help="cases, for traces and the curves of accuracy")
    add_output(parser, "FILE", "figure", "a PNG, SVG or PDF file", required=True)
    _add_target(parser)
    add_base_rates(parser)
    parser.add_argument("--focus", metavar="STATE", help="the state or group of the contributions")
    _add_validation(parser)
    parser.set_defaults(run=_plot)


def _plot(arguments: argparse.Namespace) -> None:
    from bnkit.views.form.content import with_target
    from bnkit.views.style import save_figure

    if (arguments.figure in _OF_CASES) != bool(arguments.data):
        remedy = "takes no --data" if arguments.data else "needs cases. Name them with --data"
        raise BnkitError(f"The figure '{arguments.figure}' {remedy}.")
    network = with_target(arguments.model, arguments.target)
    save_figure(_figure(network, arguments), arguments.output, force=arguments.force)
    note(f"Wrote {arguments.output}.")


def _figure(network: Network, arguments: argparse.Namespace) -> Figure:
    from bnkit.views import style
    from bnkit.views.network import plot_network
    from bnkit.views.reasons import plot_contributions

    kind = arguments.figure
    if kind in _OF_FINDINGS:
        evidence = read_evidence(network, arguments.names)
        result = bnkit.diagnose(network, evidence, **given(arguments, "base_rates", "focus"))
        return style.figure_of(plot_network if kind == "network" else plot_contributions, result)
    from bnkit.views import accuracy, gallery  # which load pandas
    from bnkit.views.profiles import plot_traces

    if kind in _OF_THE_MODEL:
        return getattr(gallery, kind)(network, arguments.names)
    options = gallery.settings_of(network) | given(arguments, "seed", *WEIGHTS)
    if kind == "traces":
        options |= given(arguments, "patient") | {"replicates": 0}
        fit = bnkit.fit(network, arguments.data, **options, afresh=True)
        return style.figure_of(plot_traces, fit)
    options |= given(arguments, "folds", "patient")
    reading = given(arguments, "patient", *WEIGHTS)
    scored: Any
    if gallery.was_fitted_on(network, arguments.data, **reading):
        scored = bnkit.evaluate(network, arguments.data, hide=0, **options)
    else:
        scored = bnkit.validate(network, arguments.data, **reading)
    return gallery.accuracy(getattr(accuracy, f"plot_{kind}"), scored, arguments.names)


def add_report(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_data(parser)
    add_output(parser, "FILE", "report", "default: report.html", default="report.html")
    add_bootstrap(parser)
    add_measures(parser)
    _add_validation(parser)
    parser.set_defaults(run=_report)


def _report(arguments: argparse.Namespace) -> None:
    options = given(
        arguments, "folds", "patient", "bootstrap", "seed", *MEASURES, *WEIGHTS, "force"
    )
    bnkit.report(arguments.model, arguments.data, arguments.output, **options)
    note(f"Wrote {arguments.output}.")


def _add_validation(parser: argparse.ArgumentParser) -> None:
    add_folds(parser)
    add_weights(parser)
    add_seed(parser)


def _add_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target",
        action="append",
        metavar="NODE",
        help="a node to diagnose in place of the model's own; repeat it for several",
    )
