"""Batches for `skinmatch`: crops of two unwrapped views, centred on the same spot of skin."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from biobench import Array, Face, InputError
from biobench_plugins.skin.cohort import tone
from biobench_plugins.skin.unwrapping import HEIGHT, SCALE, WIDTH, Pose, unwrap
from biobench_plugins.training.batches import occlude
from biobench_plugins.training.mining import Tracks
from biobench_plugins.training.settings import Settings

PROBE_SIDE, REFERENCE_SIDE = 80, 112
_FEWEST_TRACKS = 30
_ALIKE = 0.15  # the share of the faces, nearest in tone, from which most of a group comes
_FURTHEST = 0.33 * SCALE  # between the two ends of a track that is not a mistake


@dataclass(frozen=True)
class _ViewPair:
    subject: int
    maps: tuple[Array, Array]
    spots: Array  # (tracks, 2 maps, x and y)
    tree: KDTree  # of the spots in the first map
    weight: float
    tone: float


class SkinBatches:
    """`batches[step]` depends on the seed and the step alone, so a resumed run sees the same."""

    def __init__(self, faces: Sequence[Face], tracks: Tracks, settings: Settings) -> None:
        self.settings = settings
        maps, poses = [unwrap(face) for face in faces], [Pose.of(f.landmarks) for f in faces]
        self.pairs = []
        for views in np.unique(tracks.rows["images"], axis=0):
            rows = tracks.rows[(tracks.rows["images"] == views).all(axis=1)]
            ends = [poses[view].on_map(rows["keypoints"][:, i, :2]) for i, view in enumerate(views)]
            kept = (abs(ends[0] - ends[1]) < _FURTHEST).all(axis=1)
            for view, points in zip(views, ends, strict=True):
                x, y = np.rint(points).astype(int).clip(0, (WIDTH - 1, HEIGHT - 1)).T
                kept &= (maps[view][y, x, 0] != 0) & (abs(points - np.c_[x, y]) < 1).all(axis=1)
            if kept.sum() > _FEWEST_TRACKS:
                first, second = views
                weight = 1 if abs(poses[first].yaw - poses[second].yaw) > 0.3 else 0.4
                spots, own = np.stack(ends, axis=1)[kept], (maps[first], maps[second])
                subject, tree = rows["subject"][0], KDTree(spots[:, 0])
                self.pairs.append(_ViewPair(subject, own, spots, tree, weight, tone(faces[first])))
        self.group = min(settings.group, settings.batch, len({p.subject for p in self.pairs}))
        if self.group < 2:
            raise InputError("skinmatch needs groups of two subjects or more, with tracks")
        self.weights = np.array([pair.weight for pair in self.pairs])
        self.tones = np.array([pair.tone for pair in self.pairs])

    def __getitem__(self, step: int) -> tuple[Array, Array]:
        """Probes and references, as (groups, group, side, side, 3)."""
        random = np.random.default_rng([self.settings.seed, step])
        groups = [self._group(random) for _ in range(self.settings.batch // self.group)]
        probes, references = (np.array(side) for side in zip(*groups, strict=True))
        occlude(random, probes.reshape(-1, *probes.shape[2:]), 0.15)
        return probes, references

    def _group(self, random: np.random.Generator) -> tuple[list[Array], list[Array]]:
        """One part of the face in subjects of a like tone, so that only texture tells them apart.

        Every tone is as likely, however few subjects have it. Otherwise a rare kind of skin would
        pass for an identity.
        """
        apart = abs(self.tones - random.uniform(self.tones.min(), self.tones.max()))
        chances = self.weights / (1 + (apart.argsort().argsort() / _ALIKE / len(apart)) ** 2)
        chances /= chances.sum()
        spot = random.choice(self._pair(random, chances).spots)[0]
        shape = np.diag(random.choice((-1, 1), 2)) * np.exp(random.uniform(-0.2, 0.2))
        shape = shape[::-1] if random.random() < 0.3 else shape
        crops: tuple[list[Array], list[Array]] = [], []
        subjects: set[int] = set()
        reach = 12.0
        while len(subjects) < self.group:
            pair, reach = self._pair(random, chances), reach + 0.5
            distance, track = pair.tree.query(spot)
            if distance <= reach and pair.subject not in subjects:
                subjects.add(pair.subject)
                sides = zip(crops, random.permutation(2), (PROBE_SIDE, REFERENCE_SIDE), strict=True)
                for found, view, side in sides:
                    linear = shape @ (np.eye(2) + random.normal(0, 0.04, (2, 2)))
                    centre = pair.spots[track, view] + random.uniform(-2, 2, 2)
                    found.append(_crop(pair.maps[view], centre, linear, side))
        return crops

    def _pair(self, random: np.random.Generator, chances: Array) -> _ViewPair:
        return self.pairs[random.choice(len(self.pairs), p=chances)]


def _crop(skin: Array, centre: Array, linear: Array, side: int) -> Array:
    to_map = np.column_stack([linear, centre - linear.sum(axis=1) * (side - 1) / 2])
    return cv2.warpAffine(skin, to_map, (side, side), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR)
