import cv2
import numpy as np
import pytest
from biobench.faces.cropping import crop_face
from biobench.faces.detection import viola_jones_box, yunet_landmarks
from PIL import Image
from skimage import data, transform

from biobench import LANDMARKS, Face, View
from biobench.faces.images import FaceError, read_image
from biobench.faces.preparation import Preparation
from biobench.faces.views import derive

POINTS = np.array([(150, 200), (250, 200), (200, 250), (160, 300), (240, 300)], float)  # h = 100


def named(points):
    return dict(zip(LANDMARKS, map(tuple, points), strict=False))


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
    preparation = Preparation.model_validate({"masks": masks}, context=context)
    return preparation.cover(Face(np.ones((400, 400, 3), np.uint8), POINTS)).image[..., 0] == 0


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


def test_a_view_on_points_equals_scikit_images_alignment():
    points = np.array([(30, 50), (66, 52), (48, 70), (33, 92), (63, 91)], float)
    face = derive(Face(data.astronaut(), POINTS), View((96, 112), points=tuple(map(tuple, points))))
    expected = transform.estimate_transform("similarity", POINTS, points)(POINTS)
    np.testing.assert_allclose(face.landmarks, expected, atol=0.05)
    assert face.image.shape == (112, 96, 3)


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
        assert np.linalg.norm(yunet_landmarks(image) - truth, axis=1).mean() < 0.16 * eyes_apart
        box = viola_jones_box(image)
        assert ((box[:2] < truth) & (truth < box[2:])).all()
        assert 1.8 < (box[2] - box[0]) / eyes_apart < 3
