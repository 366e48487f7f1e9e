"""From a protocol's faces to a weights file and its FPR95."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

import biobench
from biobench import Array, Device, InputError, TrainingSet, resolve_device
from biobench_plugins.keypoints import PoreMatcher
from biobench_plugins.keypoints.architecture import ARCHITECTURES
from biobench_plugins.keypoints.products import resolve_precision
from biobench_plugins.keypoints.weights import write_atomically, write_weights
from biobench_plugins.matchers import hardnet_pp
from biobench_plugins.matchers.hardnet import HardNet
from biobench_plugins.matchers.ppcasift import PorePcaSift
from biobench_plugins.skin import cohort
from biobench_plugins.skin.unwrapping import Pose, unwrap
from biobench_plugins.training.basis import fit_basis
from biobench_plugins.training.evaluation import fpr95, pair_distances
from biobench_plugins.training.folder import claim, digest, stored_tracks
from biobench_plugins.training.mining import Describe, Tracks, describe_by_root_sift
from biobench_plugins.training.settings import DESCRIPTORS, Settings

Say = Callable[[str], None]
_NEARLY_FRONTAL = 0.4  # radians


def train_descriptor(
    descriptor: str,
    data: Mapping[str, str | Path] | None = None,
    protocol: str | None = None,
    out: str | Path = "trained",
    settings: Settings | None = None,
    device: Device = "cpu",
    say: Say = lambda _: None,
) -> dict[str, Any]:
    """What `biobench train` does. Returns the report; `say` gets the lines of progress."""
    if protocol is None:
        if len(data or {}) != 1:
            raise InputError("give one dataset as --data NAME=PATH, or name a --protocol")
        protocol = f"{next(iter(data or {}))}-heldout"
    resolve_device(device)
    training, test = (biobench.training_set(protocol, data, part) for part in ("train", "test"))
    chosen = settings or Settings.of(descriptor)
    return train_on(descriptor, training, test, Path(out), chosen, device, say)


def train_on(
    descriptor: str,
    training: TrainingSet,
    test: TrainingSet,
    out: Path,
    settings: Settings,
    device: Device = "cpu",
    say: Say = lambda _: None,
) -> dict[str, Any]:
    """The same for faces from anywhere. `test` is looked at once, after the weights are written."""
    if descriptor not in DESCRIPTORS:
        raise biobench.unknown("descriptor", descriptor, DESCRIPTORS)
    device = resolve_device(device)
    miner, describe = _miner(settings, device)
    settings = replace(
        settings,
        rate=settings.first_rate,
        precision="float32"
        if (device, settings.precision) == ("cuda", "auto")
        else resolve_precision(settings.precision),
    )
    about = {
        "dataset": training.dataset,
        "subjects": list(training.subjects),
        "pixels": digest(face.image for views in training.faces for face in views.values()),
        **(asdict(settings) if descriptor != "ppcasift" else {}),
        "miner": miner,
    }
    claim(out, descriptor, about)
    tracks = stored_tracks(training, miner, describe, out, say)
    if len(set(tracks.rows["subject"])) < 2:
        raise InputError(
            "training needs two subjects whose views have enough skin texture in common"
        )

    weights = out / f"{descriptor}.safetensors"
    report: dict[str, Any] = {
        "descriptor": descriptor,
        "weights": str(weights),
        "tracks": len(tracks.rows),
        "fpr95": None,
        "test_pairs": 0,
        "retrieved": None,
    }
    matcher: PoreMatcher | None = None  # skinmatch has no patches, and so no FPR95
    if descriptor == "ppcasift":
        write_weights(weights, fit_basis(tracks), about)
        matcher = PorePcaSift(weights=weights)
    else:
        state, report["cpu_minutes"] = _train_network(
            descriptor, training, tracks, out, settings, device, say
        )
        if descriptor in ARCHITECTURES:
            about["architecture"] = asdict(ARCHITECTURES[descriptor])
        else:
            state |= _cohort(state, training, device)
        write_weights(weights, state, about)
        if descriptor in ARCHITECTURES:
            matcher = HardNet(weights=weights, device=device, precision="float32")
    if matcher:
        report |= _tested(matcher, stored_tracks(test, miner, describe, out, say))
    write_atomically(out / f"{descriptor}.report.json", json.dumps(report, indent=1).encode())
    return report


def _miner(settings: Settings, device: Device) -> tuple[str, Describe]:
    if settings.miner != "rootsift":
        matcher = hardnet_pp.HardNetPlusPlus(device=device, precision="float32")
        if settings.miner == "hardnet-pp" or matcher.is_at_hand():
            matcher.provenance()  # fails now, if it is going to
            return "hardnet-pp", matcher.describe_all
    return "rootsift", describe_by_root_sift


def _train_network(
    descriptor: str,
    training: TrainingSet,
    tracks: Tracks,
    out: Path,
    settings: Settings,
    device: str,
    say: Say,
) -> tuple[dict[str, Array], float]:
    # torch takes a while to import.
    from biobench_plugins.training.loop import Trainer
    from biobench_plugins.training.objectives import Objective, PatchObjective, SkinObjective

    objective: Objective
    if descriptor in ARCHITECTURES:
        objective = PatchObjective(ARCHITECTURES[descriptor], tracks, settings)
    else:
        faces = [face for views in training.faces for face in views.values()]
        objective = SkinObjective(faces, tracks, settings)
    trainer = Trainer(objective, device, out / f"{descriptor}.checkpoint.safetensors")
    if trainer.step:
        say(f"resuming after step {trainer.step:,}")
    trainer.run(say)
    return trainer.state(), trainer.cpu_seconds / 60


def _cohort(state: Mapping[str, Array], training: TrainingSet, device: str) -> dict[str, Array]:
    """Of each subject's first view that is nearly as frontal as any."""
    from biobench_plugins.skin.network import SkinNetwork

    if len(training.faces) < cohort.FEWEST:
        biobench.warn(
            f"a cohort takes {cohort.FEWEST} subjects; use these weights with normalise=false"
        )
        return {}
    frontal = [
        min(views.values(), key=lambda face: abs(Pose.of(face.landmarks).yaw) // _NEARLY_FRONTAL)
        for views in training.faces
    ]
    network, faces = SkinNetwork.trained(state, device), cohort.spread_over_tones(frontal)
    return cohort.packed(np.array([network.describe(unwrap(face)) for face in faces]))


def _tested(matcher: PoreMatcher, tracks: Tracks) -> dict[str, Any]:
    matched = Tracks(tracks.images, tracks.rows[tracks.rows["matched"]])
    if not len(matched.rows):
        biobench.warn("the test subjects gave no tracks, so there is no FPR95")
        return {}
    matching, non_matching = pair_distances(matcher, matched)
    return {
        "fpr95": fpr95(matching, non_matching),
        "test_pairs": len(matching),
        "retrieved": float((np.less(*pair_distances(matcher, tracks))).mean()),
    }
