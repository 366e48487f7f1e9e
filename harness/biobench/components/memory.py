"""Answers kept in the cache, so that a repeated command need not even load what gives them."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from biobench.components.sources import package_digest
from biobench.core.contracts import Array
from biobench.core.digests import digest, library_versions
from biobench.core.storage import CacheEntry, DamagedEntry


def remembered(
    package: str, depends_on: Any, compute: Callable[[], Mapping[str, Array]]
) -> Mapping[str, Array]:
    """`compute()`, which may depend only on `depends_on` and on the code of `package`."""
    entry = CacheEntry.of(digest(_code(package), depends_on))
    with suppress(DamagedEntry):
        entry.touch()
        return entry.read()
    arrays = compute()
    with suppress(OSError):  # without a cache it is only slower
        entry.write(arrays.items())
    return arrays


def remembered_json(package: str, depends_on: Any, compute: Callable[[], Any]) -> Any:
    import numpy as np

    found = remembered(package, depends_on, lambda: {"json": np.array(json.dumps(compute()))})
    return json.loads(found["json"].item())


@cache
def _code(package: str) -> str:
    sources = [package_digest(name, in_this_process=True) for name in sorted({package, "biobench"})]
    return digest(sources, library_versions())
