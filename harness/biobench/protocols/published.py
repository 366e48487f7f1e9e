"""Tells one copy of a dataset from another, and from the published one."""

from typing import Any

from biobench.core.datasets import DISTRACTOR, SampleSet
from biobench.core.digests import digest
from biobench.core.engines import Design
from biobench.protocols.layout import Images
from biobench.protocols.schema import Published


def facts(
    design: Design, sets: list[SampleSet], images: Images, trials_sha256: str
) -> dict[str, Any]:
    """The values that a protocol can pin under `published`. `sets` are those in the trials."""
    samples = [sample for each in sets for sample in each.samples]
    names = {sample.id for sample in samples}
    content = dict(zip([sample.id for sample in images.samples], images.contents, strict=True))
    tested = [(name.casefold(), own) for name, own in content.items() if name in names]
    training = {}
    if len(tested) < len(content):
        training = {sample.id: sample for sample in images.samples if sample.id not in names}
    fingerprint = digest(sorted(tested))
    training_fingerprint = digest(sorted((name.casefold(), content[name]) for name in training))
    # The table of trials names the sets, but does not say what is in them.
    if pooled := [
        (each.id, [sample.id for sample in each.samples], each.media, each.weights)
        for each in sets
        if len(each.samples) > 1
    ]:
        fingerprint = digest(fingerprint, sorted(pooled))
    subjects = {sample.subject for sample in samples} - {DISTRACTOR}
    return {
        "subjects": None if "" in subjects else len(subjects),
        "images": len(tested),
        "trials": sum(map(len, design.blocks)),
        "training_subjects": len({sample.subject for sample in training.values()}),
        "fingerprint": fingerprint,
        "training_fingerprint": training_fingerprint,
        "trials_sha256": trials_sha256,
    }


def compared(
    published: Published | None, found: dict[str, Any], design: Design
) -> tuple[bool | None, list[str]]:
    """Whether it is the published set, or None if there is no telling; and what it lacks."""
    gaps = [*design.unmatched, *design.gaps]
    if published is None:
        return None, gaps
    pinned = published.model_dump(exclude_none=True)
    is_nameless = "subjects" in pinned and found["subjects"] is None  # as a .bin file is
    if is_nameless:
        pinned = {key: value for key, value in pinned.items() if key == "trials"}
    pinned["conditions"] = len(design.conditions)
    found = found | {"conditions": sum(map(bool, design.conditions.values()))}
    differing = [key for key in pinned if pinned[key] != found[key]]
    if not differing:
        # The published set has gaps of its own, such as LFW's people with a single image.
        return None if is_nameless else True, [] if "fingerprint" in pinned else gaps

    counts = [
        f"{found[key]:,} {key.replace('_', ' ')}, not {pinned[key]:,}"
        for key in differing
        if isinstance(pinned[key], int)
    ]
    how = "; ".join(counts) or ("other trials" if "trials_sha256" in differing else "other files")
    summary = f"this copy differs from the published set ({how}), and is ranked apart from it"
    return False, [summary, *gaps]
