"""The tests that need PyTorch or a trained network. tools/check_python runs them."""

import concurrent.futures

import numpy as np
import onnx_runtime
import torch
import torchvision
from array_difference import relative_error
from networks.catalog import cached
from networks.samples import text

import strider


def four_threads_run_the_recognizer_at_forty_shapes():
    path = cached("ppocr_v4_rec").model
    session, peer = strider.Session(path), onnx_runtime.session(path)
    random = np.random.default_rng(0)
    lines = [text(random, (3, 48, 64 + 13 * i)).astype(np.float32) for i in range(40)]
    feeds = [{"x": np.stack([line] * (1 + i % 3))} for i, line in enumerate(lines)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda feed: session.run(None, feed)[0], feeds * 4))
    expected = [peer.run(None, feed)[0] for feed in feeds]
    worst = max(map(relative_error, outputs, expected * 4))
    print(f"the worst error is {worst:.1e}")
    assert worst < 1e-4


def a_module_is_counted_as_it_stands_and_left_as_it_was():
    module = torchvision.models.resnet18()
    module.layer1.eval()
    profile = strider.profile(module, [(1, 3, 224, 224)])
    assert profile.total.params == sum(p.numel() for p in module.parameters())
    assert profile.total.macs == strider.profile("resnet18").total.macs
    assert {"conv1", "bn1", "layer4.1.conv2", "fc"} <= {row.name for row in profile}
    assert module.training and not module.layer1.training


def a_module_is_quantized_from_a_loader():
    torch.manual_seed(0)
    module = torch.nn.Sequential(
        torch.nn.Conv2d(3, 16, 3),
        torch.nn.BatchNorm2d(16),
        torch.nn.ReLU(),
        torch.nn.Conv2d(16, 16, 3),
        torch.nn.AdaptiveAvgPool2d(1),
        torch.nn.Flatten(),
    )
    forward = module.forward
    module.forward = lambda x, **options: forward(x)
    images = torch.randn(10, 3, 16, 16)
    data = torch.utils.data.TensorDataset(images, torch.zeros(10))
    for samples in torch.utils.data.DataLoader(data, batch_size=4), data, images:
        session = strider.Session(strider.quantize(module, samples, runs=0))
        x = images[:3].to(memory_format=torch.channels_last).requires_grad_()
        (y,) = session.run(None, {session.get_inputs()[0].name: x})
        assert 0 < relative_error(y, module.eval()(x).detach().numpy()) < 0.03


def convolutions_and_observers_take_pytorchs_things():
    layer = torch.nn.Conv2d(4, 6, 3, stride=(2, 1), padding=(1, 2), groups=2)
    conv = strider.Conv2d(
        layer.weight, layer.bias, layer.stride, layer.padding, groups=2
    )
    x = torch.randn(2, 4, 9, 9)
    assert relative_error(conv(x), layer(x).detach().numpy()) < 1e-5
    observer = strider.MinMaxObserver(
        dtype=torch.qint8, qscheme=torch.per_tensor_symmetric
    )
    assert observer(x) is x
    observer(torch.zeros(2, dtype=torch.bfloat16))
    np.testing.assert_array_equal(conv(torch.complex(x, x).conj().imag), conv(-x))
    assert observer.calculate_qparams()[0] == (x.abs().max() / 127.5).numpy()


for test in (
    four_threads_run_the_recognizer_at_forty_shapes,
    a_module_is_counted_as_it_stands_and_left_as_it_was,
    a_module_is_quantized_from_a_loader,
    convolutions_and_observers_take_pytorchs_things,
):
    print(test.__name__, flush=True)
    test()
