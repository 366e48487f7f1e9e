"""The parts of `skinmatch` and `hybrid`, against slow versions of their definitions."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter, maximum_filter

import biobench
from biobench import Face
from biobench_plugins.degradations.occluders import EyesAndMouth
from biobench_plugins.extractors.mobilefacenet import MobileFaceNet
from biobench_plugins.keypoints.weights import write_weights
from biobench_plugins.matchers.hybrid import Hybrid
from biobench_plugins.matchers.skinmatch import SkinMatch
from biobench_plugins.skin import architecture, cohort, scoring, unwrapping, visibility
from biobench_plugins.training import skin_batches
from biobench_plugins.training.loss import block_loss
from biobench_plugins.training.mining import TRACK, Tracks
from biobench_plugins.training.run import train_on
from biobench_plugins.training.settings import Settings

RANDOM = np.random.default_rng(0)
FRONTAL = np.array([(100, 130), (300, 130), (200, 250), (120, 330), (280, 330)], float)


@pytest.fixture
def people(shared, scratch):
    """The crops of three training subjects, by view."""
    protocol = scratch / "three.toml"
    protocol.write_text('extends = "london-dev"\nsubjects = { first = "034", last = "037" }')
    return biobench.training_set(protocol, {"london": shared / "data/london"}, "test", 0).faces


def test_agreement_equals_its_definition():
    probe, reference = (scoring.as_stored(RANDOM.normal(size=(32, 48, 6))) for _ in range(2))
    probe[:16, :16] = probe[20:23] = 0
    p, r = ((np.uint32(each) << 16).view(np.float32) for each in (probe, reference))
    padded, (down, across) = np.pad(r, ((12, 12), (16, 16), (0, 0))), (24, 32)
    sums = np.array(
        [
            [padded[y : y + down, x : x + across] @ p[y, x] for x in range(0, 48, 2)]
            for y in range(0, 32, 2)
        ]
    )
    for _ in range(3):
        sums = sums.reshape(len(sums) // 2, 2, -1, 2, down, across).sum((1, 3))
        sums = maximum_filter(sums, (1, 1, 3, 3), mode="nearest")
    around, inside = (
        gaussian_filter(a, (0, 0, 3, 3), mode="constant", truncate=6) for a in (sums, sums * 0 + 1)
    )
    sums -= around / inside
    peaks, places = sums.max((2, 3)).ravel(), np.argwhere(np.ones((2, 3)))[:, ::-1]
    places = 16 * (places - np.average(places, 0, peaks))
    blocks = np.pad(sums.reshape(6, down, across), ((0, 0), (9, 9), (9, 9)))

    def total(warp):
        shifts = np.rint(places @ warp.reshape(2, 2).T).astype(int) + 9
        return sum(
            b[y : y + down, x : x + across] for b, (x, y) in zip(blocks, shifts, strict=True)
        )

    given = scoring.as_probe(probe), scoring.as_reference(reference)
    free, seen = peaks.sum() / 2 - sums.std((2, 3)).sum(), p[::2, ::2].any(2).sum()
    best = max(total(warp).max() for warp in scoring.WARPS)
    assert scoring.agreement(*given) == pytest.approx((best + free) / seen, 1e-4)
    assert scoring.agreement(*given, affine=False) == pytest.approx(free / seen, 1e-3)


@given(st.floats(-0.3, 0.3), st.floats(-0.4, 0.4))
def test_a_spot_is_unwrapped_to_where_the_pose_says(nose, roll):
    turn = cv2.getRotationMatrix2D((200, 230), np.degrees(roll), 1)
    landmarks = FRONTAL + np.outer(np.arange(5) == 2, (200 * nose, 0))
    landmarks = landmarks @ turn[:, :2].T + turn[:, 2]
    spot, image = (
        np.rint(turn @ (200 - np.sign(nose) * 50, 220, 1)),
        RANDOM.integers(180, 182, (460, 400, 3), "u1"),
    )
    cv2.circle(image, spot.astype(int).tolist(), 2, (60, 60, 60), -1)
    skin = gaussian_filter(unwrapping.unwrap(Face(image, landmarks))[..., 0], 2)
    found = np.unravel_index(skin.argmin(), skin.shape)[::-1]
    np.testing.assert_allclose(found, unwrapping.Pose.of(landmarks).on_map(spot[None])[0], atol=1.5)


@pytest.mark.parametrize("shape", [(1, 1), (5, 7), (300, 2), (460, 400)])
@pytest.mark.parametrize("landmarks", [FRONTAL, np.zeros((5, 2))])
def test_a_black_or_tiny_face_scores_a_number(shape, landmarks):
    matcher = SkinMatch()
    black, noisy = (
        matcher.template(Face(RANDOM.integers(0, top, (*shape, 3), np.uint8), landmarks))
        for top in (1, 256)
    )
    scores = matcher.compare([black, noisy], [black, noisy])
    assert np.isfinite(scores).all()
    assert (scores[0] <= 0).all()
    assert (scores[:, 0] <= 0).all()  # no more than chance


@given(st.tuples(*[st.integers(0, 255)] * 3), st.sampled_from(["eyes", "sunglasses", "lower-face"]))
def test_a_masks_colour_changes_nothing(colour, mask):
    image = np.random.default_rng(0).integers(100, 140, (460, 400, 3), np.uint8)
    crop = biobench.Crop(Face(image, FRONTAL), np.eye(2, 3))
    black, painted = (
        unwrapping.unwrap(Face(biobench.masked(image, crop, [mask], 1, c), FRONTAL))
        for c in ((0, 0, 0), colour)
    )
    assert 0.1 < (black == 0).mean() < 0.7
    np.testing.assert_array_equal(black == 0, painted == 0)
    assert abs(black - painted).mean() < 1e-3


def test_a_rare_tone_has_its_share_of_the_cohort():
    tones = [*range(40, 46), *range(120, 200)]
    faces = [Face(np.full((2, 2, 3), tone), FRONTAL) for tone in tones]
    chosen = [cohort.tone(face) for face in cohort.spread_over_tones(faces)]
    assert len(set(chosen)) == 16
    assert sum(tone < 50 for tone in chosen) == 4  # for 40, 51, 61 and 72
    assert len(cohort.spread_over_tones(faces[:9])) == 9


def test_a_probes_own_person_in_the_cohort_does_not_set_its_scale():
    assert cohort.chance([1, 3, 1, 900]).tolist() == [2, 1]


def test_scores_are_in_spreads_above_those_of_the_cohort(people):
    plain, matcher = SkinMatch(normalise=False), SkinMatch()
    arrays, probe = matcher.loaded.arrays, people[0]["neutral_left_3quarter"]
    others = [scoring.as_stored(each * arrays["cohort_step"]) for each in arrays["cohort"]]
    gallery = [{"descriptors": each, "sharpness": 1, "chance": (0, 1)} for each in others]
    raw = plain.compare([plain.template(probe)], gallery)[0]
    capped = np.append(np.sort(raw)[:-1], np.sort(raw)[-2])
    found = matcher.compare([matcher.template(probe)], gallery)[0]
    np.testing.assert_allclose(found, (raw - capped.mean()) / capped.std(), rtol=1e-6)


def test_weights_without_a_cohort_run_only_without_normalising(tmp_path):
    arrays = SkinMatch().loaded.arrays
    write_weights(
        path := tmp_path / "old.safetensors", {n: arrays[n] for n in architecture.shapes()}, {}
    )
    with pytest.raises(biobench.InputError, match=r"has no cohort.*normalise=false"):
        SkinMatch(weights=path).provenance()
    assert SkinMatch(weights=path, normalise=False).provenance().weights_sha256


def blurred(face, sigma=4):
    return Face(cv2.GaussianBlur(face.image, (0, 0), sigma), face.landmarks)


def hidden(face):
    return Face(EyesAndMouth(1, "skin").degrade(face, RANDOM), face.landmarks)


@pytest.mark.parametrize(
    ("kind", "of_probes", "of_references"),
    [(SkinMatch, blurred, blurred), (SkinMatch, replace, blurred), (Hybrid, hidden, hidden)],
)
def test_a_spoilt_gallery_keeps_impostors_near_zero(people, kind, of_probes, of_references):
    def template(face):
        return kind().template(biobench.aligned(face, Hybrid.view).face)

    probes = [template(of_probes(views["smiling_front"])) for views in people]
    gallery = [template(of_references(views["neutral_front"])) for views in people]
    scores, own = kind().compare(probes, gallery), np.eye(3, dtype=bool)
    assert abs(scores[~own].mean()) < 2.5
    assert scores[own].min() > max(scores[~own].max(), 3)


def test_blur_lowers_the_sharpness_and_masks_what_is_seen(people):
    face = people[0]["neutral_front"]
    sharp, soft, beside_masks = map(visibility.sharpness, (face, blurred(face), hidden(face)))
    assert min(sharp, beside_masks) > 0.8 > 0.4 > soft
    seen = [visibility.features_seen(each) for each in (face, blurred(face), hidden(face))]
    assert seen == pytest.approx([1, 1, 0.2], abs=0.01)  # the nose is one landmark of five


def test_hybrid_adds_its_parts_by_what_both_faces_show(people):
    photos = [views[name] for name in ("neutral_front", "smiling_front") for views in people[:2]]
    photos[2:] = blurred(photos[2]), hidden(photos[3])
    large, small = (
        [biobench.aligned(p, v).face for p in photos] for v in (Hybrid.view, biobench.ARCFACE)
    )
    templates = [Hybrid().template(face) for face in large]
    embeddings = np.array([template["embedding"] for template in templates])
    alone = biobench.unit_length(MobileFaceNet().extract(small))
    assert np.vecdot(embeddings, alone).min() > 0.9

    skin, network = SkinMatch().compare(templates, templates), 10 * embeddings @ embeddings.T
    scores = Hybrid().compare(templates, templates)
    sharp = [visibility.sharpness(face) for face in large]
    for pair, of_network in {(2, 1): 1, (0, 2): 1, (3, 1): 0.36, (1, 3): 0.36}.items():
        of_skin = 0.4 * min(sharp[each] for each in pair)
        expected = of_skin * skin[pair] + of_network * network[pair]
        assert scores[pair] == pytest.approx(expected / np.hypot(of_skin, of_network), 0.02)
    assert scores[2:, :2].argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize("landmarks", [FRONTAL, FRONTAL + 5000, FRONTAL[::-1], np.zeros((5, 2))])
@pytest.mark.parametrize("top", [1, 256])
def test_hybrid_scores_any_image(shared, landmarks, top):
    template = Hybrid().template(Face(RANDOM.integers(0, top, (560, 560, 3), np.uint8), landmarks))
    ((score,),) = Hybrid().compare([template], [template])
    assert np.isfinite(score)
    assert top > 1 or score == 0  # two black images say nothing


def test_a_group_of_a_batch_has_one_tone_and_a_rare_tone_gets_its_share(monkeypatch):
    tones, rows = [40] * 3 + [200] * 27, np.zeros((30, 40), TRACK)
    noise = RANDOM.integers(0, 9, (460, 400, 3), np.uint8)
    faces = [Face(noise + np.uint8(tone), FRONTAL) for tone in tones]
    rows["subject"] = np.arange(30)[:, None]
    rows["images"] = rows["subject"][..., None]
    rows["keypoints"] = 200, 200, 2
    monkeypatch.setattr(skin_batches, "unwrap", lambda face: np.float32(face.image[:448, :384]))
    settings = Settings.of("skinmatch", batch=400, group=2)
    _, references = skin_batches.SkinBatches(faces, Tracks([], rows.ravel()), settings)[0]
    is_dark = references[:, :, 56, 56, 0] < 100
    assert is_dark.all(axis=1).mean() > 0.03  # 0.06 is expected, and 0.007 without the tones


@pytest.mark.slow
def test_training_stores_a_cohort_of_its_own_subjects(scratch):
    training = biobench.training_set("synthetic-gallery", jobs=0)
    more = biobench.training_set("synthetic-gallery", part="test", jobs=0)
    subjects, faces = [*training.subjects, *more.subjects], [*training.faces, *more.faces]
    training = replace(training, subjects=subjects[:8], faces=faces[:8])
    settings = Settings.of("skinmatch", steps=40, batch=3)
    matcher = SkinMatch(
        weights=train_on("skinmatch", training, training, scratch, settings)["weights"]
    )
    assert len(np.unique(matcher.loaded.arrays["cohort"], axis=0)) == 8
    sides = [[matcher.template(f[view]) for f in training.faces] for view in ("smiling", "front")]
    scores, own = matcher.compare(*sides), np.eye(8, dtype=bool)
    assert abs(scores[~own].mean()) < 1 < 4 < np.median(scores[own])


def test_the_loss_is_low_only_where_the_crops_show_the_same_skin():
    references = torch.tensor(RANDOM.normal(size=(2, 3, 28, 28, 16)), dtype=torch.float32)
    probes = references[:, :, 4:24, 4:24]
    assert block_loss(probes, references) < 0.01
    assert block_loss(probes.roll(1, dims=1), references) > 5


@pytest.mark.slow
def test_training_gives_weights_that_match_and_name_their_subjects(scratch):
    training = biobench.training_set("synthetic-gallery", jobs=0)
    training = replace(training, subjects=training.subjects[:3], faces=training.faces[:3])
    settings = Settings.of("skinmatch", steps=40, batch=3)
    with pytest.warns(biobench.BiobenchWarning, match="a cohort takes 8 subjects"):
        report = train_on("skinmatch", training, training, scratch / "out", settings)
    matcher = SkinMatch(weights=report["weights"], normalise=False)
    assert matcher.provenance().training_subjects == tuple(training.subjects)
    sides = [[matcher.template(f[view]) for f in training.faces] for view in ("smiling", "front")]
    assert matcher.compare(*sides).argmax(axis=1).tolist() == [0, 1, 2]
