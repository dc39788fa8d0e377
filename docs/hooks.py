"""Add to the site what the code already says: the docstrings, and each command's help."""

import argparse
import dataclasses
import inspect
import re
import textwrap
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

import bnkit
from bnkit.cli.main import COMMANDS


def public_names(module: ModuleType = bnkit, path: str = "bnkit") -> dict[str, dict[str, Any]]:
    """Each public module's functions and classes, by the names that users write."""
    members = {name: getattr(module, name) for name in module.__all__}
    found = {path: {name: each for name, each in members.items() if not inspect.ismodule(each)}}
    for name, each in members.items():
        if inspect.ismodule(each):
            found |= public_names(each, f"{path}.{name}")
    return {path: names for path, names in found.items() if names}


def command_parsers() -> dict[tuple[str, ...], argparse.ArgumentParser]:
    """The parser of each command and action, by the words that choose it."""
    parsers: dict[tuple[str, ...], argparse.ArgumentParser] = {}
    for group in COMMANDS.values():
        for name, (module, summary) in group.items():
            parser = argparse.ArgumentParser(
                f"bnkit {name}", description=f"{summary[0].upper()}{summary[1:]}."
            )
            getattr(import_module(f"bnkit.cli.{module}"), f"add_{name}")(parser)
            parsers[name,] = parser
            for action in parser._actions:
                if isinstance(action.choices, dict):
                    parsers |= {(name, word): each for word, each in action.choices.items()}
    return parsers


def on_files(files: Any, config: Any) -> None:
    """A page of docstrings for each public module."""
    from mkdocs.structure.files import File

    for module, names in public_names().items():
        entries = [
            f"## {name} {{#{name}}}\n\n{_outline(name, each)}\n\n"
            f"::: {each.__module__}.{each.__qualname__}\n"
            for name, each in sorted(names.items(), key=lambda item: inspect.isclass(item[1]))
        ]
        page = "\n".join([f"# {module}\n", *entries])
        files.append(File.generated(config, f"reference/api/{module}.md", content=page))


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    """Link the list of names to those pages, and follow the list of commands with their help."""
    if page.file.src_uri == "reference/api.md":
        return re.sub(r"^## (\S+)\n.*?(?=^## |\Z)", _linked, markdown, flags=re.M | re.S)
    if page.file.src_uri == "reference/commands.md":
        markdown += "\n## Every option\n"
        for words, parser in command_parsers().items():
            parser.formatter_class = partial(argparse.HelpFormatter, width=84)
            markdown += f"\n### {' '.join(words)}\n\n```text\n{parser.format_help()}```\n"
    return markdown


def _outline(name: str, each: Any) -> str:
    """A function's call, under its public name; or a result's fields, which have no docstrings."""
    if inspect.isclass(each):
        fields = dataclasses.fields(each) if dataclasses.is_dataclass(each) else ()
        names = [f"`{field.name}`" for field in fields if not field.name.startswith("_")]
        return f"Fields: {', '.join(names)}." if names else ""
    bare = [p.replace(annotation=p.empty) for p in inspect.signature(each).parameters.values()]
    call = textwrap.fill(f"{name}{inspect.Signature(bare)}", 80, subsequent_indent="    ")
    return f"```python\n{call}\n```"


def _linked(section: re.Match[str]) -> str:
    return re.sub(r"`(\w+)`", rf"[`\1`](api/{section[1]}.md#\1)", section[0])
