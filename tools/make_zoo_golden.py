"""Has PyTorch write tests/model/zoo/data. Run it from the repository's root.

torchvision.csv holds what torchvision's own models count, and a hash of their weights'
names and shapes. Each .npy file is a model's output on the zoo's seeded weights, which
are generated here again from their names.
"""

import math
from collections import OrderedDict
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torchvision import models

FOLDER = Path("tests/model/zoo/data")

# One of each architecture is also run.
RUN = [
    "resnet18",
    "resnext50_32x4d",
    "alexnet",
    "vgg11_bn",
    "squeezenet1_0",
    "densenet121",
    "mobilenet_v2",
]
COUNTED = [
    *RUN,
    *(f"resnet{depth}" for depth in (34, 50, 101, 152)),
    *(f"resnext101_{kind}" for kind in ("32x4d", "32x8d", "64x4d")),
    *(f"wide_resnet{depth}_2" for depth in (50, 101)),
    *(f"vgg{depth}" for depth in (11, 13, 16, 19)),
    *(f"vgg{depth}_bn" for depth in (13, 16, 19)),
    "squeezenet1_1",
    *(f"densenet{depth}" for depth in (161, 169, 201)),
]
CHANNELS = 5


def fnv1a(text: str) -> int:
    state = 0xCBF29CE484222325
    for byte in text.encode():
        state = (state ^ byte) * 0x100000001B3 % 2**64
    return state


def uniform(name: str, low: float, high: float, shape: tuple[int, ...]) -> torch.Tensor:
    """The values of model/graph/seeded.cc."""
    bits = np.arange(1, math.prod(shape) + 1, dtype=np.uint64)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits += np.uint64(fnv1a(name))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    unit = (bits >> np.uint64(40)).astype(np.float32) * np.float32(2**-24)
    return torch.from_numpy(low + (high - low) * unit).reshape(shape)


def gain(name: str, model: nn.Module, path: str) -> float:
    """The variance of a convolution's weights times its fan-in, as model/zoo has it."""
    parent = model.get_submodule(path.rpartition(".")[0])
    if name == "rectnet":
        return 1
    if isinstance(model, models.ResNet):
        last = "conv3" if hasattr(parent, "conv3") else "conv2"
        return 0.25 if path.endswith(last) else 3.4
    if isinstance(model, models.MobileNetV2):
        return 1.7 if type(parent) is nn.Sequential else 3.4
    return 3.4 if name.endswith("_bn") or isinstance(model, models.DenseNet) else 2


def seed(name: str, model: nn.Module) -> None:
    for key, tensor in model.state_dict().items():
        path, _, role = key.rpartition(".")
        if role in ("bias", "running_mean"):
            low, high = -0.1, 0.1
        elif role == "running_var":
            low, high = 0.8, 1.2
        elif tensor.dim() == 1:
            low, high = 0.5, 1
        elif role == "weight":
            variance = gain(name, model, path) if tensor.dim() == 4 else 2
            high = math.sqrt(3 * variance / tensor[0].numel())
            low = -high
        else:
            continue
        tensor.copy_(uniform(key, low, high, tensor.shape))


def torchvision_model(name: str) -> nn.Module:
    if name == "resnext101_32x4d":
        block = models.resnet.Bottleneck
        return models.ResNet(block, [3, 4, 23, 3], groups=32, width_per_group=4).eval()
    return models.get_model(name).eval()


def csv_row(name: str) -> str:
    with torch.device("meta"):
        model = torchvision_model(name)
    macs = []
    for module in model.modules():
        if isinstance(module, nn.Conv2d | nn.Linear):
            module.register_forward_hook(
                lambda layer, _, out: macs.append(out.numel() * layer.weight[0].numel())
            )
    model(torch.empty(1, 3, 224, 224, device="meta"))
    params = sum(tensor.numel() for tensor in model.parameters())
    weights = sum(
        fnv1a(key + " " + "x".join(map(str, tensor.shape)))
        for key, tensor in model.state_dict().items()
        if tensor.dim() > 0
    )
    return f"{name},{sum(macs)},{params},{weights % 2**64}\n"


def sequence(**layers: nn.Module) -> nn.Module:
    return nn.Sequential(OrderedDict(layers))


def conv(kernel: int | tuple[int, int], **options: int) -> nn.Module:
    return nn.Conv2d(CHANNELS, CHANNELS, kernel, padding="same", bias=False, **options)


def with_norm(**layers: nn.Module) -> nn.Module:
    return sequence(**layers, bn=nn.BatchNorm2d(CHANNELS))


def dilated(kernel: int, dilation: int) -> nn.Module:
    depthwise = conv(kernel, dilation=dilation, groups=CHANNELS)
    return with_norm(relu=nn.ReLU(), depthwise=depthwise, pointwise=conv(1))


def nas_ops() -> dict[str, nn.Module]:
    ops = {
        "avg_pool_3x3": with_norm(pool=nn.AvgPool2d(3, 1, 1, count_include_pad=False)),
        "max_pool_3x3": with_norm(pool=nn.MaxPool2d(3, 1, 1)),
        "conv_1x1": with_norm(relu=nn.ReLU(), conv=conv(1)),
        "dil_conv_3x3": dilated(3, 2),
        "dil_conv_5x5": dilated(5, 2),
        "conv_7x1_1x7": with_norm(
            relu=nn.ReLU(), conv_7x1=conv((7, 1)), conv_1x7=conv((1, 7))
        ),
    }
    for k in (3, 5, 7):
        ops[f"std_conv_{k}x{k}"] = with_norm(relu=nn.ReLU(), conv=conv(k))
        ops[f"sep_conv_{k}x{k}"] = sequence(block1=dilated(k, 1), block2=dilated(k, 1))
    return ops


def rectnet() -> nn.Module:
    def branch() -> nn.Module:
        return nn.Sequential(*(nn.Conv2d(16, 16, 3, padding=1) for _ in range(8)))

    net = nn.ModuleDict({f"branch{i}": branch() for i in range(4)})
    net.forward = lambda x: sum(branch(x) for branch in net.values())
    return net


def save_output(name: str, model: nn.Module, shape: tuple[int, ...]) -> None:
    seed(name, model)
    output = model.eval()(uniform("input", -1, 1, shape))
    other = model(uniform("another input", -1, 1, shape))
    # An output that hardly depends on the input would pass almost any test.
    change = float((output - other).norm() / output.norm())
    print(f"{name}: deviation {float(output.std()):.3g}, change {change:.3g}")
    if change < 0.01:
        raise SystemExit(f"{name} is degenerate")
    np.save(FOLDER / f"{name}.npy", output.numpy())


def main() -> None:
    torch.set_grad_enabled(False)
    rows = "".join(csv_row(name) for name in sorted(COUNTED))
    (FOLDER / "torchvision.csv").write_text("model,macs,params,weights\n" + rows)
    for name in RUN:
        save_output(name, torchvision_model(name), (1, 3, 70, 67))
    for name, model in nas_ops().items():
        save_output(name, model, (2, CHANNELS, 9, 11))
    save_output("rectnet", rectnet(), (2, 16, 9, 11))


if __name__ == "__main__":
    main()
