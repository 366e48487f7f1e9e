from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data, feature

from biobench_plugins.croppers.cascade import Cascade, clusters


def test_it_finds_the_boxes_of_scikit_image(shared):
    file = data.lbp_frontal_face_cascade_filename()
    ours, theirs = Cascade(Path(file)), feature.Cascade(file)
    photos = sorted(shared.glob("data/lfw/images/*/*.jpg"))[:6]
    greys = [
        np.array(Image.open(photo).convert("L"))[: 250 - 7 * n] for n, photo in enumerate(photos)
    ]
    for grey in greys:
        largest = (min(grey.shape),) * 2
        expected = theirs.detect_multi_scale(grey, 1.1, 1, (31, 31), largest, 4, 0.95)
        found = clusters(ours.windows(grey, 31, 1.1), 0.95, 4)
        assert found.tolist() == [[box["c"], box["r"], box["width"]] for box in expected] != []
    assert not len(clusters(ours.windows(np.zeros((9, 9), np.uint8), 24, 1.1), 0.95, 4))
