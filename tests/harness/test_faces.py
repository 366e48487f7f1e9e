import io
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data, transform

import biobench
from biobench import ARCFACE, LANDMARKS, Face, FaceError, Sample, View
from biobench.faces.cutting import Cutter
from biobench.faces.images import read_image
from biobench.faces.preparation import Preparation
from biobench.faces.views import derive
from biobench_plugins.croppers.viola_jones import viola_jones_box
from biobench_plugins.detectors.yunet import SmallYuNet, YuNet

POINTS = np.array([(150, 200), (250, 200), (200, 250), (160, 300), (240, 300)], float)  # h = 100


def named(points):
    return dict(zip(LANDMARKS, map(tuple, points), strict=False))


def cut(image, landmarks=None, alignment=None, box=None, folder="", **faces):
    Image.fromarray(image).save(file := io.BytesIO(), "PNG", compress_level=0)
    sample = Sample("a", "", Path(), landmarks=landmarks or {}, box=box, encoded=file.getvalue())
    preparation = Preparation.model_validate(faces, context={"folder": folder})
    return Cutter.of(preparation).cut(sample, alignment, is_masked=True)


def crop_face(image, landmarks, crop):
    return cut(image, landmarks, crop=crop).face


@pytest.fixture
def pixels():
    return data.astronaut()[60:180, 170:270].copy()


def test_saved_forms_give_the_same_face(pixels, tmp_path):
    plain, grey = Image.fromarray(pixels), np.asarray(Image.fromarray(pixels).convert("L"))
    upright = Image.Exif()
    upright[0x0112] = 6
    plain.rotate(90, expand=True).save(tmp_path / "Zoë 山田.PNG", exif=upright)
    plain.convert("RGBA").save(tmp_path / "alpha.png")
    plain.convert("CMYK").save(tmp_path / "cmyk.tif")
    cv2.imwrite(tmp_path / "deep.png", pixels[..., ::-1].astype(np.uint16) * 257)
    for path in list(tmp_path.iterdir()):
        np.testing.assert_array_equal(read_image(path), pixels, path.name)

    Image.fromarray(grey).save(tmp_path / "grey.png")
    Image.fromarray(grey).convert("P").save(tmp_path / "palette.png")
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep-grey.png")
    Image.fromarray(grey.astype(np.float32) / 255).save(tmp_path / "float.tif")
    for name in ("grey.png", "palette.png", "deep-grey.png", "float.tif"):
        np.testing.assert_array_equal(read_image(tmp_path / name), np.dstack([grey] * 3), name)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_every_exif_orientation_equals_opencvs(pixels, tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    for name in ("face.png", "face.tif"):
        Image.fromarray(pixels).save(tmp_path / name, exif=exif)
    expected = cv2.imread(tmp_path / "face.png")[..., ::-1]
    np.testing.assert_array_equal(read_image(tmp_path / f"face.{suffix}"), expected)


def test_a_tag_of_the_wrong_type_does_no_harm(pixels, tmp_path):
    exif, path = Image.Exif(), tmp_path / "face.jpg"
    exif.update({0x0112: 6, 0x010F: "A camera maker"})
    Image.fromarray(pixels).save(path, exif=exif)
    expected, as_text = read_image(path), b"\x01\x0f\x00\x02\x00\x00\x00\x0f"
    assert as_text in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(as_text, b"\x01\x0f\x00\x05\x00\x00\x00\x01"))
    np.testing.assert_array_equal(read_image(path), expected)


@pytest.mark.parametrize("suffix", ["jpg", "png", "ppm", "bmp", "tif", "webp"])
@pytest.mark.parametrize("share", [0, 0.002, 0.6])
def test_a_truncated_file_is_a_failure(pixels, tmp_path, suffix, share):
    path = tmp_path / f"face.{suffix}"
    Image.fromarray(pixels).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(FaceError):
        read_image(path)


@pytest.mark.parametrize("side", [10_000, 60_000])
def test_a_huge_image_is_refused_unread(tmp_path, side):
    (tmp_path / "huge.ppm").write_bytes(f"P6 {side} {side} 255 ".encode())
    with pytest.raises(FaceError, match="megapixels"):
        read_image(tmp_path / "huge.ppm")


@pytest.mark.parametrize(
    ("nose", "left", "width"), [(200, 40, 180), (220, 80, 220), (185, 40, 210)]
)
@pytest.mark.parametrize("degrees", [0, 20])
def test_the_crop_has_its_stated_geometry(nose, left, width, degrees):
    points = POINTS.copy()
    points[2, 0] = nose
    points = transform.EuclideanTransform(rotation=np.radians(degrees))(points - 200) + 200
    image = np.zeros((450, 420, 3), np.uint8)
    cv2.circle(image, np.rint(points[0]).astype(int), 4, (255, 255, 255), -1)
    face = crop_face(image, named(points), "landmarks")
    assert face.image.shape == (220, width, 3)
    np.testing.assert_allclose(face.landmarks[:2], [(left, 65), (left + 100, 65)], atol=0.6)
    np.testing.assert_allclose(
        np.argwhere(face.image[..., 0] > 127).mean(axis=0), (65, left), atol=1
    )


def test_left_may_be_the_subjects_left():
    image, swapped = data.astronaut(), POINTS[[1, 0, 2, 4, 3]]
    for crop in ("landmarks", "none"):
        found, expected = (crop_face(image, named(points), crop) for points in (swapped, POINTS))
        np.testing.assert_array_equal(found.image, expected.image)
        np.testing.assert_array_equal(found.landmarks, expected.landmarks)
    for points in (400 - POINTS, POINTS[[0, 0, 2, 3, 4]]):
        with pytest.raises(FaceError, match="upright face"):
            crop_face(image, named(points), "landmarks")


def covered(masks, **context):
    image = np.ones((400, 400, 3), np.uint8)
    return cut(image, named(POINTS), masks=masks, **context).face.image[..., 0] == 0


@pytest.mark.parametrize(
    ("name", "box"), [("eyes", (115, 165, 285, 220)), ("mouth", (145, 280, 255, 325))]
)
def test_the_papers_masks_have_their_stated_geometry(name, box):
    expected = np.zeros((400, 400), bool)
    expected[box[1] : box[3] + 1, box[0] : box[2] + 1] = True
    np.testing.assert_array_equal(covered([name]), expected)


@pytest.mark.parametrize(
    ("name", "hidden"), [("sunglasses", [1, 1, 0, 0, 0]), ("lower-face", [0, 0, 1, 1, 1])]
)
def test_other_masks_hide_the_right_landmarks(name, hidden):
    assert covered([name])[tuple(POINTS.astype(int).T[::-1])].tolist() == list(map(bool, hidden))


@pytest.mark.parametrize("mode", ["L", "RGBA"])
def test_a_mask_image_is_stretched_over_the_crop(tmp_path, mode):
    stencil = np.zeros((2, 4, 4), np.uint8)
    stencil[0, 3, 3] = 255
    Image.fromarray(stencil if mode == "RGBA" else stencil[..., 3]).save(tmp_path / "mask.png")
    mask = covered([{"image": "mask.png"}], folder=tmp_path)
    assert mask[:200, 300:].all()
    assert mask.sum() == 200 * 100


@pytest.mark.parametrize("crop", ["none", "landmarks", "aligned"])
def test_a_view_on_points_is_scikit_images_alignment_of_the_whole_photo(crop):
    points = np.array([(30, 50), (66, 52), (48, 70), (33, 92), (63, 91)], float)
    view = View((96, 112), points=tuple(map(tuple, points)))
    face = cut(data.astronaut(), named(POINTS), view, crop=crop).face
    similarity = transform.estimate_transform("similarity", POINTS, points)
    expected = transform.warp(data.astronaut(), similarity.inverse, output_shape=(112, 96), order=1)
    np.testing.assert_allclose(face.landmarks, similarity(POINTS), atol=1e-6)
    np.testing.assert_allclose(face.image, 255 * expected, atol=4)


@pytest.mark.parametrize("degrees", [0, 25])
def test_masks_cover_the_same_skin_in_a_view_on_points(degrees):
    points = transform.EuclideanTransform(rotation=np.radians(degrees))(POINTS - 200) + 200
    white, masks = np.full((500, 500, 3), 255, np.uint8), ["eyes", "mouth"]
    face = cut(white, named(points), ARCFACE, crop="landmarks", masks=masks).face
    to_view = transform.estimate_transform("similarity", POINTS, np.array(ARCFACE.points))
    expected = transform.warp(covered(masks) / 1, to_view.inverse, output_shape=(112, 112)) > 0.5
    assert expected.mean() > 0.15
    assert np.mean((face.image[..., 0] < 128) != expected) < 0.01


def test_the_protocol_says_which_of_two_faces_is_meant(shared):
    small, large = (
        read_image(shared / f"data/london/neutral_front/{n}_03.jpg") for n in ("090", "091")
    )
    photo = np.full((400, 900, 3), 200, np.uint8)
    photo[50:350, 300:600], photo[:, :300] = (
        cv2.resize(small, (300, 300)),
        cv2.resize(large, (400, 400))[:, 50:350],
    )

    def shows(**options):
        face = cut(photo, alignment=ARCFACE, **options).face.image
        alone = [cut(each, crop="aligned").face.image for each in (small, large)]
        return np.argmin([abs(face / 1 - each)[30:100, 25:87].mean() for each in alone])

    faces = {"crop": "aligned", "detector": "yunet"}
    assert (shows(**faces), shows(**faces, subject="largest")) == (0, 1)
    assert shows(crop="aligned", box=(50, 80, 250, 330)) == 1
    assert cut(photo, crop="aligned", box=(700, 100, 800, 200)).remark.startswith(
        "show the detector no"
    )


def test_a_tight_crop_gets_the_landmarks_of_the_whole_photo(shared):
    for path in sorted((shared / "data/london/neutral_front").glob("*.jpg"))[40:48]:
        truth = np.loadtxt(path.with_suffix(".tem"), skiprows=1, max_rows=189)[[0, 1, 55, 87, 93]]
        eyes_apart = truth[1, 0] - truth[0, 0]
        (left, top), (right, bottom) = np.int64(
            [truth.min(0) - eyes_apart / 2, truth.max(0) + eyes_apart / 2]
        )
        (found,) = SmallYuNet().detect(read_image(path)[top:bottom, left:right].copy())
        errors = np.linalg.norm(found.landmarks + np.array([left, top]) - truth, axis=1)
        assert errors.mean() < 0.16 * eyes_apart


@pytest.mark.parametrize("crop", ["none", "aligned"])
def test_an_image_of_the_views_own_size_is_taken_as_it_is_and_that_is_said(crop):
    image = data.astronaut()[50:162, 170:282]
    found = cut(image, alignment=ARCFACE, crop=crop)
    np.testing.assert_array_equal(found.face.image, image)
    assert "taken to be aligned" in found.remark


def test_the_makeup_view_is_grey_and_equalised(pixels):
    face = derive(Face(pixels // 3, POINTS), View((64, 64), "grey", equalise=True))
    assert face.image.shape == (64, 64)
    np.testing.assert_allclose(np.percentile(face.image, (25, 50, 75)), (64, 128, 191), atol=8)


def test_viola_jones_levels_the_eyes():
    eyes = np.array([(204, 101), (246, 103)], float)
    turn = cv2.getRotationMatrix2D((225, 120), 25, 1)
    turned = cv2.warpAffine(data.astronaut(), turn, (512, 512))
    face = crop_face(turned, named(eyes @ turn[:, :2].T + turn[:, 2]), "viola-jones")
    assert face.landmarks[0, 1] == pytest.approx(face.landmarks[1, 1])
    np.testing.assert_allclose(
        face.landmarks[:2] / len(face.image), [(0.3, 0.35), (0.7, 0.35)], atol=0.12
    )


def test_a_photo_without_a_face_is_a_failure():
    for image in (np.full((300, 200, 3), 90, np.uint8), np.zeros((3, 1, 3), np.uint8)):
        with pytest.raises(FaceError, match="no face"):
            viola_jones_box(image)


def test_both_detectors_agree_with_londons_own_landmarks(shared):
    for path in sorted((shared / "data/london/neutral_front").glob("*.jpg"))[40:48]:
        truth = np.loadtxt(path.with_suffix(".tem"), skiprows=1, max_rows=189)[[0, 1, 55, 87, 93]]
        image, eyes_apart = read_image(path), truth[1, 0] - truth[0, 0]
        (found,) = YuNet().detect(image)
        assert np.linalg.norm(found.landmarks - truth, axis=1).mean() < 0.16 * eyes_apart
        box = viola_jones_box(image)
        assert ((box[:2] < truth) & (truth < box[2:])).all()
        assert 1.8 < (box[2] - box[0]) / eyes_apart < 3


@pytest.mark.parametrize(("most", "is_limited"), [(64, True), (400, False)])
def test_max_height_also_limits_what_an_aligned_view_shows(tmp_path, most, is_limited):
    noise = np.random.default_rng(0).integers(0, 256, (900, 900, 3), np.uint8)
    Image.fromarray(noise).save(path := tmp_path / "a.png")
    points = [(350, 350), (550, 350), (450, 470), (370, 570), (530, 570)]
    sample = biobench.Sample(
        "a", "a", path, landmarks=dict(zip(biobench.LANDMARKS, points, strict=True))
    )
    whole, limited = (
        Cutter.of(Preparation(crop="landmarks", max_height=height))
        .cut(sample, biobench.ARCFACE)
        .face
        for height in (None, most)
    )
    np.testing.assert_allclose(limited.landmarks, whole.landmarks, atol=0.3)
    if is_limited:  # each pixel is the mean of about 7×7
        assert limited.image.std() < whole.image.std() / 4
    else:  # the view is coarser than the limit
        np.testing.assert_array_equal(limited.image, whole.image)
