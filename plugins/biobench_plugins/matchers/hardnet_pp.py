"""HardNet++ as its authors published it (MIT licence), trained on buildings and objects."""

from pathlib import Path

from biobench import fetch_weights, models_folder
from biobench_plugins.keypoints import Architecture, NetworkMatcher
from biobench_plugins.keypoints.weights import read_weights

FILE = "HardNet++.pth"
URL = (
    "https://raw.githubusercontent.com/DagnyT/hardnet/35bc1d79910c4477e61ca486a4712b3b7496d43e/"
    "pretrained/pretrained_all_datasets/HardNet%2B%2B.pth"
)


class HardNetPlusPlus(NetworkMatcher):
    published = Architecture()

    def default_weights(self) -> Path:
        return fetch_weights(FILE, URL, None, check=read_weights)  # the address pins a commit

    @staticmethod
    def is_at_hand() -> bool:
        """Whether the weights can be had without a download."""
        return (models_folder() / FILE).is_file()
