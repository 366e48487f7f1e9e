"""PoreNet: HardNet on larger colour patches, with channels that tell it their scale.

The default weights are not the authors' (see weights/README.md). Theirs load through `weights`.
"""

from pathlib import Path

from biobench_plugins.keypoints import Architecture, NetworkMatcher


class PoreNet(NetworkMatcher):
    published = Architecture(size=42, colour=True, coordinates="released")

    @property
    def probe_is_first(self) -> bool:
        """The authors' weights get the order of their demo."""
        if self.gms_first == "auto":
            return self.architecture.coordinates == "released"
        return super().probe_is_first

    def default_weights(self) -> Path:
        return Path(__file__).with_name("weights") / "porenet.safetensors"
