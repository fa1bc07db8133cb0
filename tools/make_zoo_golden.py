"""Has PyTorch write tests/model/zoo/data. Run it from the repository's root.

torchvision.csv holds what torchvision's own models count, and hashes of their weights'
names and shapes and of their modules' names and types. Each .npy file is a model's
output on the zoo's seeded weights, which are generated here again from their names.
"""

import math
from collections import OrderedDict
from collections.abc import Iterable
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode
from torchvision import models, ops

FOLDER = Path("tests/model/zoo/data")

# torchvision can build this one, but has no name for it.
UNNAMED = "resnext101_32x4d"
COUNTED = [UNNAMED, *models.list_models(models, exclude=["swin*", "maxvit*"])]

# The smallest of each family is also run, on an input of this shape.
PHOTO = (1, 3, 70, 67)
RUN = {
    "alexnet": PHOTO,
    "convnext_tiny": PHOTO,
    "densenet121": PHOTO,
    "efficientnet_b0": PHOTO,
    "efficientnet_v2_s": PHOTO,
    "googlenet": PHOTO,
    "inception_v3": (1, 3, 107, 110),
    "mnasnet0_5": PHOTO,
    "mobilenet_v2": PHOTO,
    "mobilenet_v3_small": PHOTO,
    "regnet_x_400mf": PHOTO,
    "regnet_y_400mf": PHOTO,
    "resnet18": PHOTO,
    "resnext50_32x4d": PHOTO,
    "shufflenet_v2_x0_5": (2, 3, 70, 67),
    "squeezenet1_0": PHOTO,
    "vgg11_bn": PHOTO,
    "vit_b_16": (2, 3, 32, 32),
}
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


def projection_gain(model: nn.Module, path: str) -> float:
    """For the convolution that ends an inverted residual block."""
    while not hasattr(block := model.get_submodule(path), "use_res_connect"):
        path = path.rpartition(".")[0]
    gated = any(isinstance(part, ops.SqueezeExcitation) for part in block.modules())
    return 0.25 if block.use_res_connect else 3.4 if gated else 1.7


def gain(name: str, model: nn.Module, path: str) -> float:
    """The variance of a convolution's weights times its fan-in, as model/zoo has it."""
    parent_path, _, child = path.rpartition(".")
    parent = model.get_submodule(parent_path)
    if name == "rectnet":
        return 1
    if isinstance(parent, ops.SqueezeExcitation):
        return 2
    match model:
        case models.ResNet():
            last = "conv3" if hasattr(parent, "conv3") else "conv2"
            return 0.25 if child == last else 3.4
        case models.RegNet():
            return 0.25 if parent_path.endswith(".c") else 3.4
        case models.EfficientNet() | models.MobileNetV3():
            if path == "features.0.0":
                return 10 if name.startswith("efficientnet_v2") else 1000
            return 3.4 if len(parent) == 3 else projection_gain(model, path)
        case models.MobileNetV2():
            return 1.7 if type(parent) is nn.Sequential else 3.4
        case models.MNASNet() | models.ShuffleNetV2():
            following = parent[int(child) :][2:3]
            return 3.4 if any(type(layer) is nn.ReLU for layer in following) else 1.7
        case models.DenseNet() | models.GoogLeNet() | models.Inception3():
            return 3.4
    return 3.4 if name.endswith("_bn") else 2


def seed(name: str, model: nn.Module) -> None:
    for key, tensor in model.state_dict().items():
        path, _, role = key.rpartition(".")
        if role in ("bias", "in_proj_bias", "running_mean"):
            low, high = -0.1, 0.1
        elif role == "running_var":
            low, high = 0.8, 1.2
        elif role in ("class_token", "pos_embedding"):
            low, high = -1, 1
        elif role == "layer_scale" or tensor.dim() == 1:
            low, high = 0.5, 1
        elif role in ("weight", "in_proj_weight"):
            variance = gain(name, model, path) if tensor.dim() == 4 else 2
            high = math.sqrt(3 * variance / tensor[0].numel())
            low = -high
        else:
            continue
        tensor.copy_(uniform(key, low, high, tensor.shape))


def default_size(name: str) -> int:
    """The smallest for which torchvision has trained weights."""
    if name == UNNAMED:
        return 224
    trained = models.get_model_weights(name)
    return min(int(weights.transforms().crop_size[0]) for weights in trained)


def empty_model(name: str, size: int) -> nn.Module:
    """On the meta device, and without the heads that only training runs."""
    options: dict[str, int] = {}
    if name in ("googlenet", "inception_v3"):
        options = {"aux_logits": False, "init_weights": False}
    elif name.startswith("vit"):
        options = {"image_size": size}
    # RegNet computes its widths with tensors, which therefore need values.
    plan = models.regnet.BlockParams.from_init_params

    def plan_on_cpu(**settings: float) -> object:
        with torch.device("cpu"):
            return plan(**settings)

    with (
        mock.patch.object(models.regnet.BlockParams, "from_init_params", plan_on_cpu),
        torch.device("meta"),
    ):
        if name == UNNAMED:
            block = models.resnet.Bottleneck
            return models.ResNet(block, [3, 4, 23, 3], groups=32, width_per_group=4)
        return models.get_model(name, **options)


def hash_of(texts: Iterable[str]) -> int:
    return sum(map(fnv1a, texts)) % 2**64


def csv_row(name: str) -> str:
    size = default_size(name)
    model = empty_model(name, size).eval()
    with FlopCounterMode(display=False) as counter:
        model(torch.empty(1, 3, size, size, device="meta"))
    macs = counter.get_total_flops() // 2
    params = sum(tensor.numel() for tensor in model.parameters())
    weights = hash_of(
        key + " " + "x".join(map(str, tensor.shape))
        for key, tensor in model.state_dict().items()
        if tensor.dim() > 0
    )
    modules = hash_of(
        path + " " + type(module).__name__.lstrip("_")
        for path, module in model.named_modules()
        if path and any(True for _ in module.children())
    )
    return f"{name},1x3x{size}x{size},{macs},{params},{weights},{modules}\n"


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


def least_influence(model: nn.Module, x: torch.Tensor) -> float:
    """Of all layers, the least that errors in its results move the output.

    That is the output's relative error over theirs, if theirs are independent.
    """
    factors = []

    def scale(_layer: nn.Module, _inputs: object, result: torch.Tensor) -> torch.Tensor:
        factors.append(torch.ones_like(result, requires_grad=True))
        return result * factors[-1]

    layers = [layer for layer in model.modules() if not list(layer.children())]
    hooks = [layer.register_forward_hook(scale) for layer in layers]
    with torch.enable_grad():
        output = model(x)
        signs = uniform("signs", -1, 1, output.shape).sign()
        gradients = torch.autograd.grad(output, factors, signs)
    for hook in hooks:
        hook.remove()
    return min(float(gradient.norm() / output.norm()) for gradient in gradients)


def save_output(name: str, model: nn.Module, shape: tuple[int, ...]) -> None:
    seed(name, model)
    x = uniform("input", -1, 1, shape)
    output = model.eval()(x)
    other = model(uniform("another input", -1, 1, shape))
    # An output that hardly depends on the input, or on a layer, hides mistakes.
    change = float((output - other).norm() / output.norm())
    influence = least_influence(model, x)
    print(f"{name}: deviation {output.std():.3g}, {change=:.3g}, {influence=:.3g}")
    if change < 0.01 or influence < 0.001:
        raise SystemExit(f"{name} is degenerate")
    np.save(FOLDER / f"{name}.npy", output.numpy())


def main() -> None:
    torch.set_grad_enabled(False)
    rows = "".join(csv_row(name) for name in sorted(COUNTED))
    header = "model,input,macs,params,weights,modules\n"
    (FOLDER / "torchvision.csv").write_text(header + rows)
    for name, shape in RUN.items():
        save_output(name, empty_model(name, shape[3]).to_empty(device="cpu"), shape)
    for name, model in nas_ops().items():
        save_output(name, model, (2, CHANNELS, 9, 11))
    save_output("rectnet", rectnet(), (2, 16, 9, 11))


if __name__ == "__main__":
    main()
