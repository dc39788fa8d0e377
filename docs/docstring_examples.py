"""Have the site show a docstring's `Example:` as code, which Griffe does only for `Examples:`."""

from typing import Any

import griffe


class ExampleAsCode(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = obj.docstring.value.replace("\nExample:\n", "\nExamples:\n")
