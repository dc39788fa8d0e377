"""What all commands share: argument types, and where results and notes go."""

from __future__ import annotations

import argparse
import math
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from bnkit.errors import BnkitError
from bnkit.files import is_output, read_text, require_replaceable
from bnkit.tables.display import Result, printable

if TYPE_CHECKING:
    from bnkit.network.network import Network


class Input(str):
    """The argument type of a file that a command reads."""


class Output(str):
    """The argument type of a file that a command writes, and the kind of output that it gets."""

    kind: str

    def __new__(cls, path: str, kind: str) -> Output:
        output = super().__new__(cls, path)
        output.kind = kind
        return output


class Parser(argparse.ArgumentParser):
    """Reports a usage mistake like any other: one message, exit status 2."""

    def error(self, message: str) -> NoReturn:
        raise BnkitError(f"{message}. See '{self.prog} --help'.")

    def parse_command(self, words: Sequence[str]) -> argparse.Namespace:
        """Parse, allowing options between the positional arguments where argparse can."""
        if self._subparsers:
            return self.parse_args(words)
        return self.parse_intermixed_args(words)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=_seed, default=0, help="random seed (default: 0)")


def add_level(parser: argparse.ArgumentParser) -> None:
    summary = "the intervals' coverage (default: 0.9)"
    parser.add_argument("--level", type=_level, default=0.9, metavar="SHARE", help=summary)


def add_list(parser: argparse.ArgumentParser, option: str, metavar: str, help: str) -> None:
    """An option that takes several words, and may be repeated."""
    parser.add_argument(option, nargs="+", action="extend", metavar=metavar, help=help)


def add_missing(parser: argparse.ArgumentParser) -> None:
    add_list(parser, "--missing", "CODE", "codes for not measured, such as 999")


def add_output(
    parser: argparse.ArgumentParser, metavar: str, kind: str, help: str, **more: Any
) -> None:
    add_written(parser, "-o", "--output", kind=kind, metavar=metavar, help=help, **more)


def add_written(parser: argparse.ArgumentParser, *names: str, kind: str, **more: Any) -> None:
    """An argument for a file to write, as this kind of output, and with it `--force`."""
    parser.add_argument(*names, type=partial(Output, kind=kind), **more)
    if parser.get_default("force") is None:
        summary = "replace a file that is not an earlier output of the same kind"
        parser.add_argument("--force", action="store_true", help=summary)


def add_rows_output(parser: argparse.ArgumentParser, kind: str) -> None:
    summary = "a .csv, .tsv, .xlsx or .parquet file (default: CSV on stdout)"
    add_output(parser, "FILE", kind, summary)
    parser.add_argument("--json", action="store_true", help="print the rows as JSON")


def save_network(network: Network, arguments: argparse.Namespace) -> None:
    from bnkit.network.io.saving import save

    save(network, network.text, arguments.output, force=arguments.force, kind=arguments.output.kind)


def write_rows(blocks: Iterable[Any], arguments: argparse.Namespace) -> None:
    """Write DataFrames as one table, where `add_rows_output`'s options say."""
    from bnkit.tables.writing import write_table

    if arguments.json:
        blocks = list(blocks)
        print_json([row for block in blocks for row in block.to_dict("records")])
    if arguments.output:
        write_table(blocks, arguments.output, force=arguments.force, kind=arguments.output.kind)
    elif not arguments.json:
        write_table(blocks, None)


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The named options as keyword arguments, leaving those without a value to their defaults."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def show(result: Result, arguments: argparse.Namespace) -> None:
    """Print a result to stdout, as JSON if the command was given `--json`."""
    if arguments.json:
        print_json(result.to_dict())
    else:
        print(result)


def print_json(data: object) -> None:
    import json

    print(json.dumps(_strict(data), indent=2, default=str))


def note(message: str) -> None:
    """Print progress or a remark to stderr."""
    print(printable(message), file=sys.stderr)


def check_outputs(arguments: argparse.Namespace) -> None:
    """Stop before any work if an output would destroy a file, or has no folder to go in."""
    values = [
        item
        for value in vars(arguments).values()
        for item in (value if isinstance(value, list) else [value])
    ]
    inputs = [Path(item) for item in values if isinstance(item, Input) and Path(item).exists()]
    for output in (item for item in values if isinstance(item, Output)):
        file = Path(output)
        if file.exists() and any(file.samefile(path) for path in inputs):
            raise BnkitError(f"{output} is both an input and the output. Write to another file.")
        if not file.parent.is_dir():
            raise BnkitError(f"Cannot write {output}: create the folder {file.parent} first.")
        if output.kind in ("figure", "report"):
            _announce_fonts()
        if output.kind == "figure":
            from bnkit.views.style import check_format

            check_format(output)
        if getattr(arguments, "refits", None) and not is_output(output, output.kind):
            arguments.force |= _is_earlier_fit(output, getattr(arguments, arguments.refits))
        require_replaceable(output, output.kind, force=arguments.force)


def _announce_fonts() -> None:
    """Matplotlib itself says so only after five seconds."""
    from matplotlib import get_cachedir

    if not any(Path(get_cachedir()).glob("fontlist-*.json")):
        note("Matplotlib is listing your fonts, only on first use.")


def _is_earlier_fit(output: str, network: str) -> bool:
    """Whether a file holds nothing but a fit and what the network says, whoever wrote it."""
    from bnkit.network.io.saving import keeps_all_of
    from bnkit.network.io.suffixes import foreign_format

    if foreign_format(network) or not Path(output).is_file():
        return False
    return keeps_all_of(output, read_text(network), refitted=True)


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("give a whole number, 0 or more")
    return int(text)


def _level(text: str) -> float:
    if not (text.replace(".", "", 1).isdecimal() and 0 < float(text) < 1):
        raise argparse.ArgumentTypeError("give a share between 0 and 1, such as 0.95")
    return float(text)


def _strict(value: Any) -> Any:
    """Plain data that any JSON reader accepts: NaN and infinities become null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
