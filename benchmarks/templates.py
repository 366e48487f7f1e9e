"""Random embeddings of IJB-C's size, in its layout."""

import numpy as np
import pandas as pd

IMAGES, SUBJECTS, PROBES, PAIRS, FIRST_GALLERY = 469_375, 3531, 19_593, 15_658_489, 1772


def generate(folder):
    random, meta = np.random.default_rng(0), folder / "meta"
    meta.mkdir()
    subject = np.append(np.arange(SUBJECTS), random.integers(SUBJECTS, size=PROBES))
    template = np.sort(np.arange(IMAGES) % len(subject))
    names, plain = (
        [f"{n}.jpg" for n in range(IMAGES)],
        {"sep": " ", "header": False, "index": False},
    )
    media = random.integers(5, size=IMAGES)
    pd.DataFrame({0: names, 1: template, 2: media}).to_csv(meta / "ijbc_face_tid_mid.txt", **plain)
    faces = pd.DataFrame(random.random((IMAGES, 11)).round(3), names)
    faces.reset_index().to_csv(meta / "ijbc_name_5pts_score.txt", **plain)

    probe, reference = np.divmod(random.choice(SUBJECTS * PROBES, PAIRS, replace=False), SUBJECTS)
    probe[:PROBES], reference[:PROBES] = np.arange(PROBES), subject[SUBJECTS:]
    labels = (subject[probe + SUBJECTS] == reference).astype(int)
    pairs = pd.DataFrame({0: reference, 1: probe + SUBJECTS, 2: labels})
    pairs.to_csv(meta / "ijbc_template_pair_label.txt", **plain)
    table = pd.DataFrame({"TEMPLATE_ID": np.arange(len(subject)), "SUBJECT_ID": subject})
    table[:FIRST_GALLERY].to_csv(meta / "ijbc_1N_gallery_G1.csv", index=False)
    table[FIRST_GALLERY:SUBJECTS].to_csv(meta / "ijbc_1N_gallery_G2.csv", index=False)
    table[SUBJECTS:].to_csv(meta / "ijbc_1N_probe_mixed.csv", index=False)

    vectors = random.standard_normal((IMAGES, 512), np.float32)
    vectors += random.standard_normal((SUBJECTS, 512), np.float32)[subject[template]] / 8
    np.savez(folder / "random.npz", ids=names, embeddings=vectors)
