"""Fine-tunes the first three stages of ResNet-18 on each split's training faces.

    biobench run lfwcrop-dev -s examples/finetune.py:finetuned+cosine

It starts from timm's ImageNet weights (Apache 2.0), which need `pip install huggingface_hub`.
"""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

import biobench

_MEAN, _STD = torch.tensor([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)])[..., None, None]
_BATCH, _MARGIN, _SCALE = 32, 0.2, 16


class FineTuned:
    """`start` is a file with ResNet-18's weights. With `epochs=0`, they stay as they are."""

    view = biobench.View(size=(64, 64), colour="rgb")
    trained_on = "ImageNet"

    def __init__(self, epochs: int = 4, rate: float = 3e-4, start: Path | None = None):
        self.epochs, self.rate = epochs, rate
        # As the network is an attribute from the start, biobench can keep its fitted weights.
        self.net = _network()
        pretrained = load_file(start or _downloaded())
        self.net.load_state_dict({name: pretrained[name] for name in self.net.state_dict()})

    def fit(self, faces, y):
        """By CosFace's loss. Only the faces of one batch are in memory at a time."""
        y = torch.as_tensor(y)
        batches = torch.arange(len(faces)).split(_BATCH)
        vectors = torch.cat([torch.as_tensor(self.extract([faces[i] for i in b])) for b in batches])
        centres = torch.zeros(int(y.max()) + 1, vectors.shape[1]).index_add(0, y, vectors)
        centres = nn.Parameter(functional.normalize(centres - centres.mean(0)))
        optimiser = torch.optim.Adam([*self.net.parameters(), centres], self.rate)
        self.net.train()
        for _ in range(self.epochs):
            for batch in torch.randperm(len(faces)).split(_BATCH):  # seeded by --seed
                images = _tensor([faces[i] for i in batch])
                images = images.flip(3) if torch.rand(1) < 0.5 else images
                cosines = functional.normalize(self.net(images)) @ functional.normalize(centres).T
                margins = _MARGIN * functional.one_hot(y[batch], len(centres))
                optimiser.zero_grad()
                functional.cross_entropy(_SCALE * (cosines - margins), y[batch]).backward()
                optimiser.step()

    def extract(self, faces):
        images = _tensor(faces)
        with torch.no_grad():
            return (self.net.eval()(images) + self.net(images.flip(3))).numpy()


class _Residual(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        shortcut = nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential(*shortcut) if stride > 1 else nn.Identity()

    def forward(self, x):
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


def _network():
    """With timm's names for the layers. Its vector is the whole last map."""
    net = nn.Sequential()
    net.add_module("conv1", nn.Conv2d(3, 64, 7, 2, 3, bias=False))
    net.add_module("bn1", nn.BatchNorm2d(64))
    net.add_module("pool", nn.Sequential(nn.ReLU(), nn.MaxPool2d(3, 2, 1)))
    for number, (inputs, outputs) in enumerate([(64, 64), (64, 128), (128, 256)], 1):
        blocks = _Residual(inputs, outputs), _Residual(outputs, outputs)
        net.add_module(f"layer{number}", nn.Sequential(*blocks))
    net.add_module("flatten", nn.Flatten())
    return net


def _tensor(faces):
    pixels = torch.from_numpy(np.array([face.image for face in faces]))
    return (pixels.permute(0, 3, 1, 2) / 255 - _MEAN) / _STD


def _downloaded():
    from huggingface_hub import hf_hub_download

    return hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
