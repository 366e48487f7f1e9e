"""Writes a small installable package with a working example and a test."""

import keyword
import re
from pathlib import Path
from string import Template

from biobench.components.registry import KINDS, METHOD_KINDS, check_name, registry
from biobench.core.errors import InputError, unknown, writing
from biobench.core.hooks import Component, Kind

_TEMPLATES = Path(__file__).with_name("templates")
_ALONE = (*METHOD_KINDS, "degradation")  # a class, and nothing else
_TOML_KINDS = ("protocol", "suite", "reported")
_FOR_PROTOCOLS = ("detector", "cropper", "engine", "dataset")  # each comes with one that uses it
_FIRST_RUNS = {
    "extractor": "synthetic-makeup -s $name",
    "step": "synthetic-makeup -s hog+$name",
    "learner": "synthetic-makeup -s hog+$name",
    "classifier": "synthetic-makeup -s hog+$name",
    "matcher": "synthetic-gallery -s $name",
    "normaliser": "synthetic-gallery -s hog+$name",
    "fuser": "synthetic-gallery -s hog,lbp+$name",
    "degradation": "synthetic-gallery -s hog --degrade $name",
    "system": "synthetic-makeup -s $name",
    "detector": "$name",
    "cropper": "$name",
    "engine": "$name",
    "dataset": "$name",
    "protocol": "$name",
    "suite": "$name",
    "reported": "synthetic-makeup && biobench report --html site",
}


def new_plugin(name: str, kind: Kind, parent: str | Path = ".") -> Path:
    """Write a plugin package to start from, with one working component and its test.

    Args:
        name: The name of the component, and of the package's folder.
        kind: The kind of component, such as "extractor", "matcher" or "dataset".
        parent: Where to make that folder.

    Returns:
        The folder, which pip can install.

    Examples:
        >>> folder = biobench.new_plugin("edges", "extractor")
        >>> sorted(path.name for path in folder.iterdir())
        ['README.md', 'biobench_edges', 'pyproject.toml', 'tests']
    """
    if kind not in KINDS:
        raise unknown("kind", kind, KINDS)
    check_name(name)
    module = "biobench_" + name.replace("-", "_")
    kinds: list[Kind] = [kind, "protocol"] if kind in _FOR_PROTOCOLS else [kind]
    for holder in filter(None, (registry().holder(Component(k, name, None)) for k in kinds)):
        raise InputError(f"the name '{name}' is taken by {holder.distribution}")
    if name in ("plugins", "protocols", "leaderboard") or name[-1] in "-_":
        raise InputError(f"a package cannot be called biobench-{name}; choose another name")
    folder = Path(parent, name)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already; choose another name")

    files = {
        "pyproject.toml": "pyproject",
        "README.md": "readme",
        f"{module}/__init__.py": "hook" if kind in _ALONE else f"hook-{kind}",
        f"tests/test_{module}.py": "test",
    }
    if kind in _ALONE:
        files[f"{module}/method.py"] = kind
    elif kind == "dataset":
        files |= {f"{module}/reader.py": kind, f"{module}/{name}.toml": "dataset-protocol"}
    elif kind in _FOR_PROTOCOLS:
        files[f"{module}/__init__.py"] = "hook-with-protocol"
        files |= {f"{module}/{kind}.py": kind, f"{module}/{name}.toml": f"{kind}-protocol"}
    elif kind in _TOML_KINDS:
        files |= {f"{module}/__init__.py": "hook-toml", f"{module}/{name}.toml": kind}
    title = re.sub(r"[-_]", "", name.title())
    values = {
        "name": name,
        "kind": kind,
        "module": module,
        "Name": title if title.isidentifier() and not keyword.iskeyword(title) else f"My{title}",
        "first_run": first_run(name, kind),
    }
    for file, template in files.items():
        text = Template((_TEMPLATES / f"{template}.txt").read_text("utf-8")).substitute(values)
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        with writing(folder / file):
            (folder / file).write_text(text, "utf-8")
    return folder


def first_run(name: str, kind: Kind) -> str:
    return "biobench run " + Template(_FIRST_RUNS[kind]).substitute(name=name)
