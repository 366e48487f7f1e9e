"""A plugin-based benchmark harness for biometric recognition.

Everything public is named in `__init__.pyi`, and loads on first use, so that importing `biobench`
to register a plugin costs next to nothing.
"""

import lazy_loader

# `biobench.components` is a function. Imported later, the subpackage would take its place.
from biobench import components

del components

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
