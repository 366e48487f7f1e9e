"""Photos as people take and save them."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

import biobench
from biobench import FaceError, InputError
from biobench.core.files import image_formats
from biobench.faces.images import read_image
from biobench.faces.locating import check_landmarks, detected
from biobench.faces.near_copies import near_copies, perceptual_hash, show_the_same, thumbnail
from biobench_plugins.detectors.yunet import SmallYuNet, YuNet
from runs import run

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

FACE = np.array([(150, 200), (250, 200), (200, 250), (160, 300), (240, 300)], float)


def london(shared, name):
    return read_image(next(shared.glob(f"data/london/*/{name}.jpg")))


def assert_found(detector, image, affine, shared, name="090_03"):
    """Against the landmarks that come with the London set."""
    file = shared / f"data/london/neutral_front/{name}.tem"
    truth = biobench.moved(np.loadtxt(file, skiprows=1, max_rows=189)[[0, 1, 55, 87, 93]], affine)
    (found,) = detector.detect(image)
    eyes_apart = np.linalg.norm(truth[1] - truth[0])
    assert np.linalg.norm(found.landmarks - truth, axis=1).mean() < 0.16 * eyes_apart


@pytest.mark.parametrize("detector", [YuNet(), SmallYuNet()])
@pytest.mark.parametrize("degrees", [45, 90, 160, 180, 290])
def test_a_turned_face_is_found(shared, detector, degrees):
    photo = london(shared, "090_03")
    turn = cv2.getRotationMatrix2D((len(photo) / 2,) * 2, degrees, 1)
    assert_found(detector, cv2.warpAffine(photo, turn, photo.shape[:2]), turn, shared)


@pytest.mark.parametrize(("scale", "quarter_turns"), [(1, 0), (0.15, 0), (0.5, 1)])
def test_a_small_face_in_a_large_frame_is_found(shared, scale, quarter_turns):
    photo = cv2.resize(
        london(shared, "090_03"), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA
    )
    affine = np.array([[scale, 0, 0], [0, scale, 0]])
    if quarter_turns:
        photo, affine = np.rot90(photo), np.array([[0, scale, 0], [-scale, 0, len(photo) - 1]])
    frame = np.full((4000, 6000, 3), 140, np.uint8)
    frame[900 : 900 + len(photo), 700 : 700 + len(photo)] = photo
    assert_found(YuNet(), frame, affine + np.array([[0, 0, 700], [0, 0, 900]]), shared)


@pytest.mark.slow
def test_the_score_depends_neither_on_the_frame_nor_on_a_bystander(shared, scratch):
    def score(probe):
        Image.fromarray(probe).save("probe.bmp")
        return biobench.match(reference, "probe.bmp", "skinmatch").score

    reference = next(shared.glob("data/london/*/090_03.jpg"))
    probe, side = london(shared, "090_08"), len(london(shared, "090_08"))
    plain, frame = score(probe), np.full((4000, 6000, 3), 140, np.uint8)
    frame[1300 : 1300 + side, 2300 : 2300 + side] = probe
    assert score(frame) == pytest.approx(plain, rel=0.1)
    assert score(np.rot90(probe)) == pytest.approx(plain, rel=0.1)
    other = cv2.resize(london(shared, "091_08"), None, fx=1.2, fy=1.2)
    frame[1000 : 1000 + len(other), : len(other)] = other
    with pytest.warns(biobench.BiobenchWarning, match="1 images .* show several faces"):
        assert score(frame) == pytest.approx(plain, rel=0.1)


@pytest.mark.parametrize(
    "landmarks",
    [
        FACE[[0, 1, 2, 0, 1]],
        FACE * (9, 1),
        FACE + np.eye(5)[2, :, None] * 300,
        FACE[[0, 1, 2, 4, 3]],
    ],
)
def test_landmarks_that_cannot_be_a_faces_are_a_failure(landmarks):
    for turn in (np.eye(2), np.array([[0, 1], [-1, 0]])):
        check_landmarks(FACE @ turn)
        with pytest.raises(FaceError, match="cannot be a face's"):
            check_landmarks(landmarks @ turn)


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("name", ["grey.png", "grey.tif", "colour.png", "colour.tif"])
def test_deep_images_keep_their_range(tmp_path, bits, name):
    pixels = np.arange(3 * 256).reshape(16, 16, 3) % 256
    pixels = pixels if "colour" in name else pixels[..., :1]
    cv2.imwrite(tmp_path / name, np.rint(pixels[..., ::-1] / 255 * (2**bits - 1)).astype(np.uint16))
    np.testing.assert_array_equal(read_image(tmp_path / name), np.broadcast_to(pixels, (16, 16, 3)))


@pytest.mark.parametrize(("ink", "ground"), [(0, 255), (255, 0)])
@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_ink_on_a_clear_ground_stays_visible(tmp_path, ink, ground, mode):
    pixels = np.full((8, 8, 4), ink, np.uint8)
    pixels[..., 3] = 255 * np.eye(8)
    Image.fromarray(pixels).convert(mode).save(tmp_path / "ink.png")
    expected = np.where(np.eye(8), ink, ground)
    np.testing.assert_array_equal(read_image(tmp_path / "ink.png")[..., 0], expected)


@pytest.mark.parametrize("suffix", ["HEIC", "jfif", "tga", "avif"])
def test_other_formats_are_found_and_read(tmp_path, suffix):
    assert "EPS" not in image_formats()
    pixels = data.astronaut()[60:188, 170:266]
    upright = Image.Exif()
    upright[0x0112] = 6
    turned = Image.fromarray(pixels).rotate(90 * (suffix != "tga"), expand=True)
    turned.save(path := tmp_path / f"face.{suffix}", exif=upright.tobytes())
    assert biobench.is_image(path)
    assert abs(read_image(path) / 1 - pixels).mean() < 6


def portraits(side=256):
    for subject in range(10):
        Path(f"photos/p{subject}").mkdir(parents=True)
        for view in range(2):
            noise = np.random.default_rng([subject, view]).integers(
                50, size=(16, 16, 1), dtype=np.uint8
            )
            photo = (
                data.astronaut()[:256, 100:356] * 0.8
                + cv2.resize(noise, (256, 256), None, 0, 0, 0)[..., None]
            )
            photo = np.roll(photo, (9 * view, 4 * subject), (0, 1))
            Image.fromarray(np.uint8(photo)).resize((side, side)).save(
                f"photos/p{subject}/{view}.jpg"
            )
    Path("p.toml").write_text('engine = "gallery-query"\ndataset = "folders"\n')


def test_uncropped_portraits_need_a_choice(shared, cli):
    portraits()
    command = "run", "p.toml", "--data=folders=photos", "-shog", "-j0"
    assert 'set faces.crop = "landmarks"' in cli(*command).errors[0]
    assert "uncropped portraits" in cli("data", "check", "p.toml", "photos", "-j0").out
    Path("q.toml").write_text('extends = "p.toml"\nfaces.max_height = 200')
    assert "uncropped portraits" in cli("run", "q.toml", *command[2:]).errors[0]
    Path("q.toml").write_text('extends = "p.toml"\nfaces.crop = "none"')
    assert cli("run", "q.toml", *command[2:]).status == 0


def test_large_photos_are_cached_at_the_size_that_is_needed(cli):
    portraits(side=1500)
    Path("q.toml").write_text('extends = "p.toml"\nfaces.crop = "none"')
    assert cli("run", "q.toml", "--data=folders=photos", "-shog", "-j0").status == 0
    assert biobench.cache_info().bytes < 1500 * 1500 * 3  # less than one of the twenty


@pytest.mark.parametrize(("size", "quality"), [(64, 60), (150, 85), (48, 95)])
def test_a_photo_saved_again_under_another_subject_is_a_leak(fam, size, quality):
    for number in range(4):
        photo = Image.open(fam / f"{number:03}_n.jpg").resize((size, size))
        photo.save(fam / f"{number + 20:03}_n.jpg", quality=quality)
    with pytest.raises(InputError, match="in both training and test"):
        run("hog")


def test_trials_of_a_photo_with_its_own_copy_are_refused(fam):
    for number in range(5):
        shutil.copy(fam / f"{number:03}_n.jpg", fam / f"{number:03}_m.jpg")
    with pytest.raises(
        InputError, match="5 of its 40 genuine trials compare an image with its own"
    ):
        run("hog")


def test_every_copy_is_found_and_nothing_else(shared):
    """London's people share a backdrop and a pose, and none of them is taken for another."""
    files = sorted(shared.glob("data/london/*_front/*.jpg"))[::2]
    photos = [cv2.imread(file, cv2.IMREAD_REDUCED_COLOR_4) for file in files]
    again = [
        cv2.imdecode(cv2.imencode(".jpg", cv2.resize(p, (200, 200)), [1, 50])[1], 1) for p in photos
    ]
    small = np.array([thumbnail(photo) for photo in photos + again])
    pairs = near_copies(np.array([perceptual_hash(each) for each in small]), small.__getitem__)
    images = photos + again
    found = {(a, b) for a, b in np.sort(pairs) if show_the_same(images[a], images[b])}
    assert found == {(n, n + len(files)) for n in range(len(files))}


@pytest.mark.parametrize(("side", "quarter_turns"), [(400, 0), (900, 1)])
def test_a_small_or_turned_subject_is_not_overlooked_beside_a_bystander(
    shared, side, quarter_turns
):
    frame = np.full((4000, 6000, 3), 140, np.uint8)
    for name, own, left, turns in (
        ("090_03", side, 3000, quarter_turns),
        ("091_03", side * 3 // 2, 800, 0),
    ):
        photo = np.rot90(cv2.resize(london(shared, name), (own, own), interpolation=3), turns)
        frame[2000 - own // 2 :, left - own // 2 :][:own, :own] = photo
    landmarks, count = detected(YuNet(), frame, "central")
    assert count == 2
    assert abs(landmarks.mean(axis=0) - (3000, 2000)).max() < side / 5


def test_stray_pixels_do_not_flatten_a_deep_image(tmp_path):
    ramp = np.arange(4096).reshape(64, 64) % 256
    forms = {"hot.png": (np.uint16(ramp * 4), 65535), "nan.tif": (np.float32(ramp / 255), np.nan)}
    for name, (pixels, stray) in (
        forms | {"signed.tif": (np.float32(ramp / 127.5 - 1), 9)}
    ).items():
        pixels[0, 0] = stray
        cv2.imwrite(tmp_path / name, pixels)
        np.testing.assert_allclose(read_image(tmp_path / name)[1:, :, 0], ramp[1:], atol=1)
