"""How many copies the search finds, what it finds in real folders, and how its time grows."""

import argparse
import io
import time
from pathlib import Path

import numpy as np
from measuring import heading, row
from PIL import Image

import biobench
from biobench.faces.images import read_image
from biobench.faces.near_copies import near_copies, perceptual_hash, show_the_same, thumbnail

# The JPEG quality, and the scale.
COPIES = ((90, 1), (50, 1), (75, 0.5), (75, 2))
COPIED = 100


def pairs_among(sources, thumbnails):
    small = np.array(thumbnails)
    suspects = np.sort(near_copies(np.array([*map(perceptual_hash, small)]), small.__getitem__))
    return {(a, b) for a, b in suspects if show_the_same(*(read_image(sources[n]) for n in (a, b)))}


def saved_again(file, quality, scale):
    image = Image.fromarray(read_image(file))
    image = image.resize([round(side * scale) for side in image.size])
    image.save(content := io.BytesIO(), "JPEG", quality=quality)
    return content


def main(folders):
    heading("Folder", "Images", "Pairs in it", *(f"Quality {q}, ×{s}" for q, s in COPIES))
    for folder in folders:
        files = list(filter(biobench.is_image, biobench.files_in(folder)))
        own = [thumbnail(read_image(file)) for file in files]
        chosen, shares = np.linspace(0, len(files) - 1, COPIED).astype(int), []
        for copy in COPIES:
            copies = [saved_again(files[at], *copy) for at in chosen]
            found = pairs_among(files + copies, own + [thumbnail(read_image(c)) for c in copies])
            wanted = {(at, len(files) + number) for number, at in enumerate(chosen)}
            shares.append(f"{len(wanted & found) / COPIED:.0%}")
        row(folder.name, f"{len(files):,}", str(len(pairs_among(files, own))), *shares)

    heading("Hashes", "Seconds to search")
    for count in (10**4, 10**5, 10**6):
        hashes = np.random.default_rng(0).integers(256, size=(count, 32), dtype=np.uint8)
        start = time.process_time()
        near_copies(hashes, None)
        row(f"{count:,}", f"{time.process_time() - start:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    main(**vars(parser.parse_args()))
