"""From a system as typed to the components that it names."""

from biobench.components.objects import from_scikit_learn
from biobench.components.registry import METHOD_KINDS, Registered, registry
from biobench.core.digests import library_versions
from biobench.core.errors import InputError

_FORM = "a system is extractor[,extractor…][+step or learner…][+classifier], or a matcher alone"


def parse_system(text: str, default_classifier: str) -> list[Registered]:
    """The components that `text` names, without loading them."""
    for whole in registry().of("system"):
        if whole.component.name == text.strip().casefold():
            text = str(whole.component.target)
    names = [[name.strip() for name in stage.split(",")] for stage in text.split("+")]
    if not all(all(stage) for stage in names):
        raise InputError(f"system '{text}' has an empty name; {_FORM}")
    found = [[_method(name) for name in stage] for stage in names]
    entries = [entry for stage in found for entry in stage]
    kinds = [",".join(entry.component.kind for entry in stage) for stage in found]
    if kinds == ["matcher"]:
        return entries

    has_classifier = kinds[-1] == "classifier"
    between = kinds[1:-1] if has_classifier else kinds[1:]
    if set(kinds[0].split(",")) != {"extractor"} or not set(between) <= {"step", "learner"}:
        raise InputError(f"system '{text}' is {'+'.join(kinds)}; {_FORM}")
    steps = {entry.component.name for entry in entries if entry.component.kind == "step"}
    others = [entry.component.name for entry in entries if entry.component.kind != "step"]
    if len(steps.union(others)) < len(steps) + len(others):
        raise InputError(f"system '{text}' names a method twice")
    if not has_classifier:
        entries.append(registry().find(default_classifier, "classifier"))
    return entries


def _method(name: str) -> Registered:
    if name.casefold().startswith("sklearn."):
        version = library_versions()["scikit-learn"]
        return Registered(from_scikit_learn(name), "scikit-learn", version)
    return registry().find(name, *METHOD_KINDS, "system", called="method")
