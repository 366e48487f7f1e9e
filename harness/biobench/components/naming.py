"""Gives files and objects names in the registry, for as long as they are in use."""

import inspect
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from biobench.components.embeddings import SUFFIXES, embeddings_in
from biobench.components.files import components_in, forget_files
from biobench.components.objects import InSession, SharedModel, as_component
from biobench.components.registry import METHOD_KINDS, Registered, forget_stale_plugins, registry
from biobench.core.errors import InputError, some, unknown
from biobench.core.hooks import Component

_FILE_STAGE = re.compile(r"(.+\.py)(?::([\w-]+))?", re.IGNORECASE)


@contextmanager
def using(*files: str | Path) -> Iterator[None]:
    """Make the components in some files available by name, inside a `with` block.

    Args:
        *files: Python files that define components, or files of embeddings.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("mine.py").write_text("def corner(image): return image[:4, :4].ravel()")
        >>> with biobench.using("mine.py"):
        ...     table = biobench.run("synthetic-gallery", "corner", jobs=0)
    """
    entries = registry().entries
    installed = len(entries)
    forget_files(only_stale=True)
    forget_stale_plugins()
    try:
        for file in files:
            is_table = Path(file).suffix.lower() in SUFFIXES
            for component in [embeddings_in(Path(file))] if is_table else components_in(file):
                _add(component, Path(file).name)
        yield
    finally:
        del entries[installed:]
        forget_files()


def titled(system: Any) -> tuple[str, Any]:
    """Splits `Ours=net.py+cosine` into a title and a system. A file's name may hold a = too."""
    if isinstance(system, str) and "=" in (first := re.split(r"[+,:]", system)[0]):
        title, _, rest = system.partition("=")
        if not os.path.exists(first.strip()):  # noqa: PTH110, as Path.exists raises on odd names
            return title.strip(), rest
    return "", system


def named(system: Any, beside: Path = Path()) -> str:
    """The text for a system, or tuple of stages, with files and objects. Call within `using`."""
    if isinstance(system, Path):
        return _of_file(system, None)
    if isinstance(system, str):
        return re.sub(r"[^+,]+", lambda stage: _of_text(stage[0], beside), system)
    if isinstance(system, Sequence):
        stages = [stage if isinstance(stage, list | tuple) else [stage] for stage in system]
        return "+".join(",".join(map(named, stage)) for stage in stages)
    component = as_component(system)
    return _add(replace(component, target=InSession(id(system), component.target)), "python")


def _of_text(text: str, beside: Path) -> str:
    if text.strip().lower().endswith(SUFFIXES):
        return _of_file(beside / os.path.expanduser(text.strip()), None)  # noqa: PTH111
    found = _FILE_STAGE.fullmatch(text.strip())
    return _of_file(beside / os.path.expanduser(found[1]), found[2]) if found else text  # noqa: PTH111


def _of_file(path: Path, name: str | None) -> str:
    if path.suffix.lower() in SUFFIXES:
        return _add(embeddings_in(path), path.name)
    methods = {c.name: c for c in components_in(path) if c.kind in (*METHOD_KINDS, "system")}
    added = {own: _add(component, path.name) for own, component in methods.items()}
    if name is None:
        # Beside a class or a network, functions are its helpers.
        loaded = {
            own: Registered(c, "", "").load() for own, c in methods.items() if c.kind != "system"
        }
        chosen = [own for own, target in loaded.items() if _is_main(target)] or [*methods]
        if len(chosen) != 1:
            raise InputError(f"{path} has {some(chosen, 9) or 'no method'}; write {path}:NAME")
        name = chosen[0]
    if name.lower() not in added:
        raise unknown(f"method of {path}", name, added)
    return added[name.lower()]


def _is_main(target: Any) -> bool:
    return inspect.isclass(target) or isinstance(target, SharedModel)


def _add(component: Component, origin: str) -> str:
    """Under its own name if that is free, and otherwise as NAME-2, NAME-3 and so on."""
    for number in count(1):
        renamed = replace(component, name=component.name + f"-{number}" * (number > 1))
        holder = registry().holder(renamed)
        if holder is None:
            registry().add(Registered(renamed, origin, ""))
        if holder is None or holder.component == renamed:
            return renamed.name
    raise AssertionError("unreachable")
