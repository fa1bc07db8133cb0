"""The reference networks that no package defines."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import nn


class UNet(nn.Module):  # type: ignore[misc]
    """One channel in and two classes out, over two or three spatial axes."""

    def __init__(self, widths: Sequence[int], axes: int) -> None:
        super().__init__()
        conv, transposed, norm, pool = {
            2: (nn.Conv2d, nn.ConvTranspose2d, nn.BatchNorm2d, nn.MaxPool2d),
            3: (nn.Conv3d, nn.ConvTranspose3d, nn.InstanceNorm3d, nn.MaxPool3d),
        }[axes]

        def block(inputs: int, width: int) -> nn.Sequential:
            return nn.Sequential(
                *(conv(inputs, width, 3, padding=1), norm(width, affine=True)),
                nn.LeakyReLU(),
                *(conv(width, width, 3, padding=1), norm(width, affine=True)),
                nn.LeakyReLU(),
            )

        rising = list(pairwise(reversed(widths)))
        self.pool = pool(2)
        self.down = nn.ModuleList(block(a, b) for a, b in pairwise((1, *widths)))
        self.widen = nn.ModuleList(transposed(a, b, 2, stride=2) for a, b in rising)
        self.up = nn.ModuleList(block(2 * b, b) for _, b in rising)
        self.head = conv(widths[0], 2, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips: list[torch.Tensor] = []
        for down in self.down:
            skips.append(down(self.pool(skips[-1]) if skips else x))
        x = skips.pop()
        for widen, up in zip(self.widen, self.up, strict=True):
            x = up(torch.cat([skips.pop(), widen(x)], 1))
        return self.head(x)


def upscaler(width: int = 48, depth: int = 8, factor: int = 4) -> nn.Module:
    def conv(inputs: int, outputs: int) -> nn.Module:
        return nn.Conv2d(inputs, outputs, 3, padding=1, padding_mode="reflect")

    body = nn.Sequential()
    for i in range(depth):
        body.extend([conv(width if i else 3, width), nn.PReLU(width)])
    return body.extend([conv(width, 3 * factor**2), nn.PixelShuffle(factor)])


BUILDERS: dict[str, Callable[[], nn.Module]] = {
    "unet": lambda: UNet((32, 64, 128, 256), axes=2),
    "unet3d": lambda: UNet((16, 32, 64), axes=3),
    "upscaler": upscaler,
}
