"""A torch module of MobileFaceNet's shape (Chen et al. 2018). Its weights are random."""

import torch
from torch import nn

import biobench

STAGES = [(2, 64, 5, 2), (4, 128, 1, 2), (2, 128, 6, 1), (4, 128, 1, 2), (2, 128, 2, 1)]


def layer(inputs, outputs, side, stride=1, groups=1, is_linear=False):
    convolution = nn.Conv2d(inputs, outputs, side, stride, int(side == 3), 1, groups, False)
    return nn.Sequential(
        convolution, nn.BatchNorm2d(outputs), *[nn.PReLU(outputs)] * (not is_linear)
    )


class Bottleneck(nn.Module):
    def __init__(self, inputs, outputs, expansion, stride):
        super().__init__()
        wide = inputs * expansion
        self.adds = stride == 1 and inputs == outputs
        self.layers = nn.Sequential(
            layer(inputs, wide, 1),
            layer(wide, wide, 3, stride, wide),
            layer(wide, outputs, 1, is_linear=True),
        )

    def forward(self, x):
        return x + self.layers(x) if self.adds else self.layers(x)


def network():
    torch.manual_seed(0)
    layers, inputs = [layer(3, 64, 3, 2), layer(64, 64, 3, groups=64)], 64
    for expansion, outputs, count, stride in STAGES:
        for number in range(count):
            layers.append(Bottleneck(inputs, outputs, expansion, 1 if number else stride))
            inputs = outputs
    layers += [layer(128, 512, 1), layer(512, 512, 7, groups=512, is_linear=True)]
    net = nn.Sequential(*layers, layer(512, 128, 1, is_linear=True), nn.Flatten())
    for module in net.modules():
        module.momentum = 1
    # So that batch norm keeps the signal alive. On one thread, every process gets the same.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with torch.no_grad():
        net(torch.randn(8, 3, 112, 112))
    torch.set_num_threads(threads)
    return net.eval()


def wrapped(net):
    return biobench.TorchModel(net, size=112, colour="rgb", mean=127.5, std=127.5, flip=True)
