"""Keep the API page from showing a wrong default.

Griffe takes the first of a docstring's ``{"a", "b"}`` as the default, even where the signature's
is None. Written as ``"a" or "b"``, the signature's default stands.
"""

import re

import griffe


class Choices(griffe.Extension):
    def on_function_instance(self, *, func, **_):
        if func.docstring:
            func.docstring.value = re.sub(
                r"(?<= : )\{(.+?)\}",
                lambda choices: choices[1].replace(", ", " or "),
                func.docstring.value,
            )
