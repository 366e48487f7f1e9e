import numpy as np
import pytest
from PIL import Image

import biobench

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

DARKNESS = """
    BLOCKS = []

    class Darkness:
        "Scores how much more of the probe is black than of the reference."
        view = biobench.View(colour="grey")
        def provenance(self):
            seen = ("g01", "g12")
            return biobench.Provenance(training_dataset="synthetic", training_subjects=seen)
        def template(self, face):
            return {"black": np.mean(face.image == 0), "pixels": face.image[::9, ::9]}
        def compare(self, probes, gallery):
            BLOCKS.append(len(probes))
            return np.subtract.outer([p["black"] for p in probes], [g["black"] for g in gallery])
"""


def result(table):
    return biobench.load_result(table["folder"].iloc[0])


def test_every_probe_meets_every_gallery_image(scratch):
    table = biobench.run("synthetic-gallery", "hog+dmml", jobs=0).set_index("condition")
    assert table["n_genuine"].to_dict() == {"smiling": 10, "turned": 20, "all": 30}
    assert table["n_impostor"].to_dict() == {"smiling": 90, "turned": 180, "all": 270}
    assert "accuracy" not in table
    trials = result(table).trials()
    turned = trials[trials["view"] != "smiling"]
    winners = turned.loc[turned.groupby("probe", observed=True)["score"].idxmax()]
    assert table["rank1"]["turned"] == pytest.approx(winners["genuine"].mean())
    assert table["cmc"]["all"][9:] == [1]


def test_masks_cover_the_probes_alone(install, scratch):
    plugin = install(DARKNESS, registers="matcher:Darkness")
    clean, occluded = (
        result(biobench.run(name, "darkness", jobs=0))
        for name in ("synthetic-gallery", "synthetic-gallery-occluded")
    )
    assert clean.trials()["score"].abs().max() < 0.001
    assert occluded.trials()["score"].between(0.2, 0.45).all()
    assert clean.record.protocol.identity != occluded.record.protocol.identity
    assert max(plugin.BLOCKS) < 30
    assert "of the scores are 0" in clean.record.notes[0]
    assert clean.record.trained_on_test_subjects == 1


def test_without_training_subjects_a_learner_is_refused_before_any_work(scratch):
    (scratch / "p.toml").write_text(
        'engine = "gallery-query"\ndataset = "synthetic"\n'
        'gallery = "front"\nconditions.a = ["left"]\nfaces.crop = "none"'
    )
    for system, settings in (("hog+dmml", {}), ("hog+svm", {}), ("hog", {"hog.pca": 9})):
        with pytest.raises(biobench.InputError, match="has to be fitted, but p has no training"):
            biobench.run("p.toml", ["lbp", system], settings=settings)
    assert biobench.cache_info().bytes < 10_000  # not one face
    assert biobench.run("p.toml", "hog", jobs=0)["parameters"][0]["hog.pca"] == 0


def test_a_photo_without_a_face_is_a_counted_failure(shared, scratch):
    for view in ("03", "08"):
        for path in sorted((shared / "data/london").glob(f"*/*_{view}.jpg"))[40:43]:
            (scratch / path.name).symlink_to(path)
    (scratch / path.name).unlink()
    Image.new("RGB", (900, 900), "grey").save(scratch / path.name)
    with pytest.warns(biobench.BiobenchWarning, match=f"{path.name}: no face found"):
        table = biobench.run("london", "orb", data={"london": scratch}, jobs=0)
    assert table["condition"].tolist() == ["smiling_front", "all"]
    assert table[["n_failed", "eer_without_failures"]].to_numpy().tolist() == [[3, 0]] * 2
    assert table["rank1"][0] == pytest.approx(2 / 3)


def test_a_training_set_has_only_its_part_in_the_order_of_the_views(scratch):
    train, test = (
        biobench.training_set("synthetic-gallery", part=p, jobs=0) for p in ("train", "test")
    )
    assert train.subjects == [f"g{index}" for index in range(10, 16)]
    assert test.subjects == [f"g0{index}" for index in range(10)]
    for faces in train.faces:
        assert list(faces) == ["left", "front", "smiling", "right"]
        nose = [f.landmarks[2, 0] - f.landmarks[:2, 0].mean() for f in faces.values()]
        assert (np.argmin(nose), np.argmax(nose)) == (0, 3)


def test_match_scores_as_a_run_does_and_draws_the_inliers(shared, cli, scratch):
    front, smiling, other = (
        shared / f"data/london/{name}.jpg"
        for name in ("neutral_front/090_03", "smiling_front/090_08", "neutral_front/091_03")
    )
    same = cli("match", front, smiling, "-s", "orb", "--picture", "out.png", "--json").json
    assert same["score"] > 5 * cli("match", other, smiling, "-s", "orb", "--json").json["score"]
    assert (np.asarray(Image.open("out.png")) == (0, 114, 178)).all(axis=2).sum() > same["score"]
    assert len(biobench.match(front, smiling, "orb").correspondences) == same["score"]
    (scratch / "data").mkdir()
    for path in (front, smiling, other):
        (scratch / "data" / path.name).symlink_to(path)
    for system in ("orb", "hog"):
        trials = result(biobench.run("london", system, data={"london": "data"}, jobs=0)).trials()
        expected = biobench.match(front, smiling, system).score
        assert trials["score"][trials["genuine"]].item() == pytest.approx(expected)
    assert (
        "overwrite" in cli("match", "out.png", front, "-s", "orb", "--picture", "out.png").errors[0]
    )
