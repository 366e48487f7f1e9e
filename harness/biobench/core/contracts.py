"""What a method, a detector or a cropper gets, and what it returns."""

from __future__ import annotations  # or `inspect` fails on what only type checkers import

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol

from annotated_types import Ge

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import NDArray

    type Array = NDArray[Any]
else:
    Array = Any  # so that registering a plugin does not import numpy

Template = dict[str, Array]
Point = tuple[float, float]
Count = Annotated[int, Ge(1)]

# Left is the image's left.
LANDMARKS = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")


@dataclass(frozen=True)
class Face:
    """uint8 pixels, and a (5, 2) array of x and y in the order of `LANDMARKS`."""

    image: Array
    landmarks: Array


@dataclass(frozen=True)
class View:
    """The form in which a component wants the protocol's image.

    Args:
        size: The width and height in pixels. None keeps the resolution.
        colour: The channels, and their order.
        equalise: Equalise the histogram, which evens out brightness and contrast.
        points: Where the five landmarks should be, each as x and y. The whole photo is moved,
            turned and scaled so that they fall there. Without points, the crop is resized.

    Examples:
        >>> biobench.View(size=(64, 64), colour="grey")
        View(size=(64, 64), colour='grey', equalise=False, points=None)
    """

    size: tuple[int, int] | None = None
    colour: Literal["grey", "rgb", "bgr"] = "rgb"
    equalise: bool = False
    points: tuple[Point, ...] | None = None


def arcface_points(width: int, height: int) -> tuple[Point, ...]:
    """Where nearly all face networks expect the landmarks (Deng et al. 2019).

    They are published for 112×112. Any other size is scaled by its height, and centred.
    """
    across = (38.2946, 73.5318, 56.0252, 41.5493, 70.7299)
    down = (51.6963, 51.5014, 71.7366, 92.3655, 92.2041)
    scale = height / 112
    return tuple(
        (round((x - 56) * scale + width / 2, 4), round(y * scale, 4))
        for x, y in zip(across, down, strict=True)
    )


ARCFACE = View(size=(112, 112), points=arcface_points(112, 112))


@dataclass(frozen=True)
class Steps:
    """The stages that follow an extractor without being named: `sqrt`, `unit`, `pca`, `unit`.

    An extractor asks for them in its attribute `steps`.

    Args:
        sqrt: Take the signed square root of each value, which suits histograms.
        unit: Scale each vector to length 1, before and after PCA.
        pca: How many dimensions PCA keeps; 0 for no PCA.
        whiten: Give all of PCA's dimensions the same variance.

    Examples:
        >>> biobench.Steps(pca=100, whiten=True)
        Steps(sqrt=False, unit=True, pca=100, whiten=True)
    """

    sqrt: bool = False
    unit: bool = True
    pca: Annotated[int, Ge(0)] = 0  # dimensions; 0 for no PCA
    whiten: bool = False


@dataclass(frozen=True)
class Provenance:
    """What a component's `provenance()` may add to the result and to its cache key."""

    weights_sha256: str | None = None
    precision: str = "float32"
    training_dataset: str | None = None
    training_subjects: tuple[str, ...] = ()


class Extractor(Protocol):
    """Turns each face into one vector. It may also have `steps: Steps`.

    With `fit(faces, y)`, it is fitted on each split. `faces` is a sequence that reads each face
    when it is asked for, and `y` holds opaque subject indices.
    """

    @property
    def view(self) -> View: ...

    def extract(self, faces: Sequence[Face]) -> Array:
        """An (n, d) array, whose row i depends on face i alone."""


class Step(Protocol):
    """A stage from vectors to vectors that makes no use of who is who, such as PCA.

    It may have `fit(X, y)`, which may overwrite `X`, and `most_training_rows` to get only so many.
    """

    def transform(self, X: Array) -> Array: ...


class Learner(Protocol):
    """A scikit-learn transformer. `y` holds opaque subject indices.

    If `fit` also takes `pairs`, it gets the protocol's training pairs as an (m, 2) array of rows;
    a pair is genuine where the two entries of `y` agree. One learner is fitted per extractor,
    unless it sets `multiview = True`: then `X` is a list with an array per extractor.
    """

    def fit(self, X: Any, y: Array) -> Any: ...

    def transform(self, X: Any) -> Array: ...


class Classifier(Protocol):
    """Scores pairs. `X` is a list with an (m, 2, d) array per extractor; `y` is True if genuine.

    If `fit` also takes `groups`, it gets the opaque subject index of each pair's first sample.
    One with its own decision rule sets `threshold_`; otherwise the harness chooses one on the
    training pairs. One that learns nothing leaves `fit` out.

    It may also have `score_matrix(probes, references)`, which takes an (n, d) array per extractor
    for each side and returns the same scores for all against all. That is used where it is faster.
    """

    def decision_function(self, X: Sequence[Array]) -> Array:
        """A score per pair, higher meaning more alike."""


class Matcher(Protocol):
    """A whole system that compares templates.

    It may have `fit`, as an extractor may, and `correspondences(probe, reference)`, which returns
    an (m, 2, 2) array: the x and y of m matched points in each of the two faces.
    """

    @property
    def view(self) -> View: ...

    def template(self, face: Face) -> Template: ...

    def compare(self, probes: Sequence[Template], gallery: Sequence[Template]) -> Array:
        """A (probes, gallery) array of scores, higher meaning more alike."""


class Normaliser(Protocol):
    """Rescales each score by how its two sides score against a cohort of training subjects."""

    @property
    def cohort(self) -> int:
        """The most sets in the cohort of each side."""

    def describe(self, cohort_scores: Array) -> Array:
        """From (n, cohort) scores, some of which may be NaN, to (n, k) numbers for each side."""

    def normalise(self, scores: Array, probes: Array, references: Array) -> Array:
        """The new scores of m trials, from the (m, k) descriptions of their sides."""


class Fuser(Protocol):
    """Makes one score of several. `X` has a row per trial and a column per system."""

    def fit(self, X: Array, y: Array) -> Any:
        """`y` is True for a genuine trial."""

    def fuse(self, X: Array) -> Array: ...


class Degradation(Protocol):
    """Spoils a probe's photo. The first argument of its constructor is the severity.

    It may have `severities`, from mild to harsh, which are run where the user names none; and
    `unit`, for tables and axes.
    """

    def degrade(self, photo: Face, random: Generator) -> Array:
        """RGB pixels of the same size. `random` is seeded by the photo, and by nothing else."""


@dataclass(frozen=True)
class Detection:
    """A face in a photo: its box (left, top, right, bottom), and its (5, 2) landmarks."""

    box: Array
    landmarks: Array


class Detector(Protocol):
    """Finds faces. The protocol says which of them is meant."""

    def detect(self, image: Array) -> Sequence[Detection]:
        """The faces in an RGB image."""


@dataclass(frozen=True)
class Crop:
    """A face, and the (2, 3) affine map from its photo's coordinates to its own."""

    face: Face
    affine: Array


class Cropper(Protocol):
    """Cuts the face out of a photo, for every view without `points`.

    With `needs_landmarks`, those that the dataset lacks come from a detector; otherwise they are
    NaN. It may name a default `detector` and `subject`, and the `view` that its crops have.
    """

    @property
    def needs_landmarks(self) -> bool: ...

    def crop(self, photo: Face) -> Crop:
        """All five landmarks of the crop are numbers. Raise `FaceError` if there is no face."""


@dataclass(frozen=True)
class TrainingSet:
    """A protocol's faces for training a descriptor.

    `faces[i]` holds the faces of `subjects[i]` by view, in the protocol's order, in which
    neighbouring views are the most alike. A view that is missing or failed is left out.
    """

    dataset: str
    subjects: Sequence[str]
    faces: Sequence[Mapping[str, Face]]
