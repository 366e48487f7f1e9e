"""The network of `skinmatch`. A descriptor's length is how much its piece of skin should count."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from biobench import Array
from biobench_plugins.skin.architecture import CELL, LAYERS, shapes

_MARGIN = 4  # cells of unseen skin around a map, so that its edge looks like a mask's


class SkinNetwork(nn.Module):
    """Maps (n, height, width, 3) skin to a descriptor per cell, which is 0 where that is unseen."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        inputs = 3
        for channels, kernel, stride in LAYERS:
            convolution = nn.Conv2d(inputs, channels, kernel, stride, int(kernel > 1), bias=False)
            layers += [convolution, nn.BatchNorm2d(channels, affine=False), nn.ReLU(inplace=True)]
            inputs = channels
        self.features = nn.Sequential(*layers[:-1])
        self.to(memory_format=torch.channels_last)

    @classmethod
    def trained(cls, arrays: Mapping[str, Array], device: str) -> SkinNetwork:
        network = cls()
        network.load_state_dict({name: torch.tensor(arrays[name]) for name in shapes()})
        return network.to(device).eval()

    def forward(self, skin: Tensor) -> Tensor:
        maps = skin.permute(0, 3, 1, 2)
        seen = functional.avg_pool2d((maps[:, :1] != 0).float(), CELL) > 0.99
        return (self.features(maps).float() * (seen / 4)).permute(0, 2, 3, 1)

    @torch.inference_mode()
    def describe(self, skin: Array) -> Array:
        padded = functional.pad(torch.from_numpy(skin), (0, 0, *[_MARGIN * CELL] * 4))
        device = next(self.parameters()).device
        return self(padded[None].to(device))[0, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN].cpu().numpy()
