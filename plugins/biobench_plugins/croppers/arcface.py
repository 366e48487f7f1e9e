"""The aligned 112×112 crop of today's face benchmarks."""

from biobench import ARCFACE, Crop, Face, aligned


class ArcFace:
    needs_landmarks = True
    view = ARCFACE

    def crop(self, photo: Face) -> Crop:
        return aligned(photo, self.view)
