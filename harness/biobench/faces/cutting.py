"""From a sample to the face that a system sees: found, cut out and masked."""

import hashlib
from dataclasses import dataclass, replace

import cv2
import numpy as np

from biobench.components.registry import Registered, registry
from biobench.core.contracts import Array, Crop, Cropper, Face, View
from biobench.core.datasets import Sample
from biobench.core.digests import digest
from biobench.core.errors import FaceError, MachineError
from biobench.faces.degrading import Degrader
from biobench.faces.geometry import aligned, corners, moved, resized
from biobench.faces.images import read_image, source_of
from biobench.faces.locating import (
    check_landmarks,
    detected,
    detected_in,
    given_landmarks,
    typical_in,
)
from biobench.faces.masks import masked
from biobench.faces.near_copies import thumbnail
from biobench.faces.preparation import Preparation

_LEAST_OPENCV = 5  # another distribution of it may hide the one that biobench requires
_TAKEN_AS_ALIGNED = (
    "have the very size of the aligned view, and are taken to be aligned already; if they are "
    'not, set faces.crop = "landmarks"'
)
_GUESSED = "show the detector no face, and are aligned by where landmarks typically lie"
_SEVERAL = {
    "central": "show several faces, of which the large one nearest the centre is taken",
    "largest": "show several faces, of which the largest is taken",
}


@dataclass(frozen=True)
class Cut:
    face: Face
    pixels: str  # the digest of the unmasked crop, by which copies are found
    thumbnail: Array  # by which near copies are found
    remark: str  # what had to be assumed, to follow "These images"
    located: Array  # the landmarks in the photo, or NaN where none were needed


@dataclass(frozen=True)
class _Found:
    photo: Face
    crop: Crop
    remark: str


@dataclass(frozen=True)
class Cutter:
    """A protocol's preparation with its cropper and detector, for use in any process."""

    preparation: Preparation
    cropper: Registered
    detector: Registered
    subject: str
    crop_view: View | None  # that the cropper's crops have, if they are aligned

    @classmethod
    def of(cls, preparation: Preparation) -> Cutter:
        if int(cv2.__version__.partition(".")[0]) < _LEAST_OPENCV:
            raise MachineError(
                f"OpenCV {cv2.__version__} resamples images otherwise, which changes the scores; "
                "uninstall every opencv package, and install opencv-python-headless 5 or later"
            )
        entry = registry().find(preparation.crop, "cropper")
        cropper = entry.build()
        detector = preparation.detector or getattr(cropper, "detector", "yunet-160")
        subject = preparation.subject or getattr(cropper, "subject", "central")
        view = getattr(cropper, "view", None)
        return cls(preparation, entry, registry().find(detector, "detector"), subject, view)

    def key(self) -> str:
        """Covers all that decides its faces, but for the masks."""
        sources = [entry.source_digest() for entry in (self.cropper, self.detector)]
        unmasked: dict[str, object] = self.preparation.recorded() | {"masks": []}
        return digest(unmasked, sources)

    @property
    def guests(self) -> tuple[Registered, ...]:
        """Those of its parts that are a user's code."""
        return tuple(entry for entry in (self.cropper, self.detector) if not entry.own_package)

    def source_of(self, alignment: View | None) -> View | None:
        """What to cut for a view with this alignment. None stands for the protocol's crop."""
        is_the_crop = alignment == self.crop_view and not self.preparation.max_height
        return None if is_the_crop else alignment

    def cut(
        self,
        sample: Sample,
        alignment: View | None = None,
        is_masked: bool = False,
        degrader: Degrader | None = None,
        located: Array | None = None,
    ) -> Cut:
        """The protocol's crop, at the size of `alignment`; or, if that has points, that view.

        `located` is that of an earlier cut of the same view, and spares looking for the face.
        """
        found = self._found(sample, read_image(source_of(sample)), alignment, located)
        face = self._limited(found.crop.face)
        pixels = hashlib.sha256(face.image.tobytes()).hexdigest()
        # A detector's crop moves when a photo is saved again, but one photo may show two subjects.
        small = thumbnail(face.image if sample.landmarks or sample.box else found.photo.image)
        if degrader:
            found = self._degraded(sample, found, alignment, degrader)
            face = self._limited(found.crop.face)

        masks, photo = self.preparation.masks if is_masked else [], found.photo
        if alignment and alignment.points is not None:
            image = masked(photo.image, found.crop, masks) if masks else photo.image
            source = _no_finer(Face(image, photo.landmarks), found.crop, face, alignment)
            face = aligned(source, alignment).face
        else:
            if masks:
                face = Face(masked(face.image, Crop(face, np.eye(2, 3)), masks), face.landmarks)
            if alignment and alignment.size:
                face = resized(face, alignment.size)
        return Cut(face, pixels, small, found.remark, photo.landmarks)

    def _found(
        self, sample: Sample, photo: Array, alignment: View | None, located: Array | None = None
    ) -> _Found:
        cropper: Cropper = self.cropper.build()
        landmarks, remark = given_landmarks(sample), ""
        # An aligned crop is defined beyond the photo's edges, and IJB's landmarks lie there.
        if not self.crop_view and ((landmarks < -0.5) | (landmarks > photo.shape[1::-1])).any():
            raise FaceError("its landmarks lie outside the image")
        if located is not None and not np.isnan(located).any():
            crop = cropper.crop(Face(photo, located if cropper.needs_landmarks else landmarks))
            return _Found(Face(photo, located), crop, remark)

        if cropper.needs_landmarks:
            landmarks, remark = self._completed(photo, landmarks, sample.box, self.crop_view)
        crop = cropper.crop(Face(photo, landmarks))
        if alignment and alignment.points is not None and not cropper.needs_landmarks:
            back = cv2.invertAffineTransform(crop.affine)
            try:
                box = sample.box or _box_of(crop, back, photo)
                landmarks, remark = self._completed(photo, landmarks, box, alignment)
            except FaceError:
                landmarks, remark = moved(crop.face.landmarks, back), _GUESSED
        return _Found(Face(photo, landmarks), crop, remark)

    def _degraded(
        self, sample: Sample, clean: _Found, alignment: View | None, degrader: Degrader
    ) -> _Found:
        """The degradation gets the crop's landmarks, as those are the same for every system."""
        cropper, crop = self.cropper.build(), clean.crop
        landmarks = moved(crop.face.landmarks, cv2.invertAffineTransform(crop.affine))
        image = degrader.applied(Face(clean.photo.image, landmarks))
        if self.preparation.detect_again:
            return self._found(replace(sample, landmarks={}), image, alignment)
        photo = Face(image, clean.photo.landmarks)
        if cropper.needs_landmarks:
            return _Found(photo, cropper.crop(photo), clean.remark)
        # This cropper would look for the face again.
        size, border = crop.face.image.shape[1::-1], cv2.BORDER_REPLICATE
        same = cv2.warpAffine(image, crop.affine, size, flags=cv2.INTER_CUBIC, borderMode=border)
        return _Found(photo, replace(crop, face=Face(same, crop.face.landmarks)), clean.remark)

    def _completed(
        self, photo: Array, known: Array, box: tuple[float, ...] | None, view: View | None
    ) -> tuple[Array, str]:
        """The landmarks with the unknown ones filled in, and a remark if they were not detected."""
        lacking, remark = np.isnan(known), ""
        if not lacking.any():
            check_landmarks(known)
            return known, remark
        if box:
            try:
                found = detected_in(self.detector.build(), photo, box)
            except FaceError:
                found, remark = typical_in(box), _GUESSED
        elif view and lacking.all() and photo.shape[1::-1] == view.size:
            found, remark = np.array(view.points), _TAKEN_AS_ALIGNED
        else:
            found, count = detected(self.detector.build(), photo, self.subject)
            remark = _SEVERAL[self.subject] if count > 1 else ""
        check_landmarks(landmarks := np.where(lacking, found, known))
        return landmarks, remark

    def _limited(self, face: Face) -> Face:
        most, (height, width) = self.preparation.max_height, face.image.shape[:2]
        if most and height > most:
            return resized(face, (max(1, round(width * most / height)), most))
        return face


def _no_finer(photo: Face, crop: Crop, limited: Face, view: View) -> Face:
    """Scaled down as the crop was, if the view would otherwise show what `max_height` withholds."""
    share = len(limited.image) / len(crop.face.image)
    if share == 1:
        return photo
    allowed = share * np.sqrt(abs(np.linalg.det(crop.affine[:, :2])))
    own, wanted = (np.var(points, axis=0).sum() for points in (photo.landmarks, view.points or ()))
    if allowed >= 1 or allowed**2 * own >= wanted:
        return photo
    height, width = (max(1, round(side * allowed)) for side in photo.image.shape[:2])
    return resized(photo, (width, height))


def _box_of(crop: Crop, back: Array, photo: Array) -> tuple[float, ...] | None:
    """Where the crop lies in the photo; None if it is all of it."""
    if crop.face.image.shape == photo.shape:
        return None
    outline = moved(corners(0, 0, *crop.face.image.shape[1::-1]), back)
    return *outline.min(axis=0), *outline.max(axis=0)
