"""Commands that use a model: diagnose, predict and simulate."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import bnkit
from bnkit.cli.common import (
    Input,
    add_json,
    add_level,
    add_list,
    add_rows_output,
    add_seed,
    given,
    note,
    show,
    write_rows,
)
from bnkit.errors import BnkitError, listing
from bnkit.network.evidence.readers import is_measurement
from bnkit.network.loading import as_network

if TYPE_CHECKING:
    import pandas as pd

    from bnkit.network.network import Network

_MOST_SIGNS = 100  # of equality in a node's own name


def add_diagnose(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "findings",
        metavar="NODE=VALUE",
        nargs="*",
        help="a state, a raw score, a band, a bound such as '>300', or likelihoods: no:0.2,yes:0.8",
    )
    add_base_rates(parser)
    parser.add_argument(
        "--target",
        action="append",
        metavar="NODE",
        help="a node to diagnose in place of the model's own; repeat it for several",
    )
    parser.add_argument(
        "--focus", metavar="DISEASE", help="the disease, state or group to give reasons for"
    )
    parser.add_argument(
        "--all", action="store_true", help="also print each finding's odds and every other node"
    )
    way = parser.add_mutually_exclusive_group()
    way.add_argument("--ask", action="store_true", help="ask the most informative question next")
    way.add_argument(
        "--samples",
        type=int,
        metavar="N",
        help="estimate by likelihood-weighted sampling, for a network past the exact limit",
    )
    add_level(parser)
    add_seed(parser)
    add_json(parser)
    parser.set_defaults(run=_diagnose)


def _diagnose(arguments: argparse.Namespace) -> None:
    network = as_network(arguments.model)
    evidence = read_evidence(network, arguments.findings)
    options = given(arguments, "target", "base_rates", "focus")
    if arguments.samples is not None:
        if options:
            raise BnkitError(
                "Targets, base rates and reasons need exact inference. Drop --samples or them."
            )
        show(
            bnkit.estimate(network, evidence, **given(arguments, "samples", "seed")),
            arguments,
        )
        return
    options["level"] = arguments.level
    if arguments.ask:
        from bnkit.cli.interview import interview

        evidence = interview(network, evidence, options)
    result = bnkit.diagnose(network, evidence, **options)
    if arguments.all and not arguments.json:
        print(result.details())
    else:
        show(result, arguments)


def read_evidence(network: Network, words: Iterable[str]) -> dict[str, Any]:
    """Findings typed as NODE=VALUE."""
    evidence: dict[str, Any] = {}
    for word in words:
        if not (signs := [place for place, sign in enumerate(word) if sign == "="]):
            raise BnkitError(f"'{word}' is not a finding. Write NODE=VALUE, without spaces.")
        at = next((at for at in signs[:_MOST_SIGNS] if network.readers.find(word[:at])), signs[0])
        name, value = word[:at], word[at + 1 :]
        reader = network.readers[name]
        if reader.name in evidence:
            raise reader.error("is given twice. Keep one.")
        soft = ":" in value and "," in value and reader.state(value) is None
        soft = soft and not (reader.node.score and is_measurement(value))
        evidence[reader.name] = _weights(value) if soft else value
    return evidence


def _weights(text: str) -> dict[str, str]:
    """STATE:NUMBER pairs between commas. A state may itself hold commas."""
    pair = r"(.+?)[:=]\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?)\s*(?:,\s*|$)"
    pairs = re.findall(pair, text)
    if re.sub(pair, "", text) or len(dict(pairs)) < len(pairs):
        raise BnkitError(
            f"Cannot read '{text}'. Give each state once, with decimal points: no:0.2,yes:0.8."
        )
    return dict(pairs)


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Input, help="a network with all its tables")


def add_base_rates(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--base-rates",
        metavar="STATE:RATE,…",
        type=_weights,
        help="your clinic's share of each of the target's states",
    )


def add_predict(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("data", metavar="DATA", type=Input, help="a table with a row for each case")
    add_list(
        parser,
        "--nodes",
        "NODE",
        "classes, or tests not taken, to answer for (default: the target)",
    )
    add_rows_output(parser, "table of predictions")
    add_base_rates(parser)
    parser.set_defaults(run=_predict)


def _predict(arguments: argparse.Namespace) -> None:
    write_rows(_predictions(arguments), arguments)


def _predictions(arguments: argparse.Namespace) -> Iterator[pd.DataFrame]:
    """Each block's predictions, followed by the input's columns that were not evidence."""
    from bnkit.inference.prediction import predict_blocks

    rows = noted = 0
    blocks = predict_blocks(
        arguments.model, arguments.data, **given(arguments, "nodes", "base_rates")
    )
    for frame, rest in blocks:
        if not rows and frame.attrs["absent"]:
            note(f"No column, so taken as not observed: {listing(frame.attrs['absent'])}.")
        rows, noted = rows + len(frame), noted + int((frame.iloc[:, -1] != "").sum())
        for name, column in rest.to_frame().items():
            heading = f"{name} (input)" if name in frame else name
            frame.insert(frame.shape[1], heading, column.array, allow_duplicates=True)
        yield frame
    note(f"Diagnosed {rows:,} rows" + (f"; {noted:,} have a note." if noted else "."))


def add_simulate(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("-n", type=int, required=True, help="how many cases to draw")
    add_rows_output(parser, "table of simulated cases")
    add_seed(parser)
    parser.set_defaults(run=_simulate)


def _simulate(arguments: argparse.Namespace) -> None:
    from bnkit.network.simulation import simulate_blocks

    write_rows(simulate_blocks(arguments.model, arguments.n, seed=arguments.seed), arguments)
    note(f"Simulated {arguments.n:,} cases.")
