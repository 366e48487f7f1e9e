"""From a system as typed to the components that it names."""

import re

from biobench.components.objects import from_scikit_learn
from biobench.components.registry import METHOD_KINDS, Registered, registry
from biobench.core.digests import library_versions
from biobench.core.errors import InputError

DEFAULT_FUSER = "weighted"
_FORM = (
    "a system is extractors or matchers with commas between, and then [+step or learner…]"
    "[+classifier], which need an extractor, and [+normaliser][+fuser]"
)
_KINDS = re.compile(
    r"(?P<first>(extractor|matcher)(,(extractor|matcher))*)"
    r"(?P<on_features>(\+step|\+learner)*(\+classifier)?)(\+normaliser)?(\+fuser)?"
)


def parse_system(text: str, default_classifier: str) -> list[Registered]:
    """The components that `text` names and those that it implies, without loading them."""
    names = [[name.strip() for name in stage.split(",")] for stage in _spelt_out(text).split("+")]
    if not all(all(stage) for stage in names):
        raise InputError(f"system '{text}' has an empty name; {_FORM}")
    found = [[_method(name) for name in stage] for stage in names]
    kinds = "+".join(",".join(entry.component.kind for entry in stage) for stage in found)
    form = _KINDS.fullmatch(kinds)
    if not form or (form["on_features"] and "extractor" not in kinds):
        raise InputError(f"system '{text}' is {kinds}; {_FORM}")
    if "fuser" in kinds and len(found[0]) < 2:
        raise InputError(f"system '{text}' has nothing to fuse; list several, as in orb,hog")

    entries = [entry for stage in found for entry in stage]
    is_fused = "fuser" in kinds or ("matcher" in kinds and len(found[0]) > 1)
    if "extractor" in kinds and "classifier" not in kinds:
        classifier = registry().find("cosine" if is_fused else default_classifier, "classifier")
        entries.insert(len(entries) - ("normaliser" in kinds) - ("fuser" in kinds), classifier)
    if is_fused and "fuser" not in kinds:
        entries.append(registry().find(DEFAULT_FUSER, "fuser"))
    steps = {entry.component.name for entry in entries if entry.component.kind == "step"}
    others = [entry.component.name for entry in entries if entry.component.kind != "step"]
    if len(steps.union(others)) < len(steps) + len(others):
        raise InputError(f"system '{text}' names a method twice")
    return entries


def _spelt_out(text: str) -> str:
    """The name of a whole system may come first, as in fusion+snorm."""
    first, plus, rest = text.partition("+")
    names = [name.strip().casefold() for name in first.split(",")]
    for whole in (each.component for each in registry().of("system")):
        if names == [whole.name]:
            return f"{whole.target}{plus}{rest}"
        if whole.name in names:
            raise InputError(
                f"system '{text}': {whole.name} stands for {whole.target}, so it cannot be listed "
                "beside others; write out its stages, or run each and use `biobench fuse`"
            )
    return text


def _method(name: str) -> Registered:
    if name.casefold().startswith("sklearn."):
        version = library_versions()["scikit-learn"]
        return Registered(from_scikit_learn(name), "scikit-learn", version)
    return registry().find(name, *METHOD_KINDS, "system", called="method")
