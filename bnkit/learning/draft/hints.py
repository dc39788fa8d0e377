"""What a draft cannot know, and shows its reader how to add: codes' names, and what is no test."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from bnkit.families.node import Node
from bnkit.tables.cells import parse_number

_SETTINGS = (
    "site centre center hospital clinic facility institution ward cohort study trial dataset "
    "source country region wave visit year batch rater examiner clinician doctor physician"
)
_QUALIFIERS = "id code name no number data recruiting recruitment referring"


def with_role(node: Node) -> Node:
    """A column named after where, when or by whom a case was seen is not a test.

    Each word of the name must say so: `study_site` does, and `tumour_site` does not.
    """
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", node.name)}
    words -= set(_QUALIFIERS.split())
    return replace(node, test=False) if words and words <= set(_SETTINGS.split()) else node


def hints(node: Node, is_target: bool) -> Iterator[str]:
    """The comments to put above a node."""
    if not (node.test or is_target):
        yield (
            "This tells how the case was gathered, so it is never proposed as a test. Remove it if "
            "the model is for use elsewhere."
        )
    elif not node.latent and len(node.states) > 1 and None not in map(parse_number, node.states):
        codes = (
            code if code.isdecimal() else json.dumps(code, ensure_ascii=False)
            for code in node.states
        )
        yield f"To name its codes, write states: {{{', '.join(f'{code}: NAME' for code in codes)}}}"
        if is_target:
            yield "Codes with one name become one state. To give it a title, add label: TITLE"
