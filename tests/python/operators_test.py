import copy
import json
import pickle

import numpy as np
import pytest
from models import Foreign, error

import strider
from strider import profiler


def convolve(x, weight, stride=1, padding=0, dilation=1, groups=1):
    """By the definition, in float64."""
    x = np.pad(x.astype(float), [(0, 0), (0, 0), (padding,) * 2, (padding,) * 2])
    span = [(size - 1) * dilation + 1 for size in weight.shape[2:]]
    windows = np.lib.stride_tricks.sliding_window_view(x, span, (2, 3))
    windows = windows[:, :, ::stride, ::stride, ::dilation, ::dilation]
    parts = zip(np.split(windows, groups, 1), np.split(weight, groups), strict=True)
    return np.concatenate([np.einsum("nchwij,kcij->nkhw", *p) for p in parts], 1)


def channels_last(x):
    return x.transpose(0, 2, 3, 1).copy().transpose(0, 3, 1, 2)


OPTIONS = [{}, {"stride": 2, "padding": 1}, {"dilation": 2, "padding": 2, "groups": 2}]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(
    "layout", [np.asarray, channels_last, np.asfortranarray, Foreign]
)
def test_float_convolution(random, options, layout):
    x = random.standard_normal((2, 8, 9, 11), np.float32)
    weight = random.standard_normal(
        (6, 8 // options.get("groups", 1), 3, 3), np.float32
    )
    bias = random.standard_normal(6, np.float32)
    sums = convolve(x, weight, **options) + bias[:, None, None]
    skip = random.standard_normal(sums.shape, np.float32)
    conv = strider.Conv2d(layout(weight), bias, **options)
    assert error(conv(layout(x)), sums.astype(np.float32)) < 1e-5
    y = conv(layout(x), residual=skip, relu=True, context=strider.Context(threads=1))
    assert error(y, np.maximum(sums + skip, 0).astype(np.float32)) < 1e-5
    assert y.flags.c_contiguous == (layout is not channels_last)


def test_padding_by_name(random):
    x, weight = random.random((1, 2, 5, 6)), random.random((3, 2, 3, 3))
    for name, size in ("same", 1), ("valid", 0):
        y = strider.Conv2d(weight, padding=name)(x)
        assert error(y, convolve(x, weight, padding=size).astype(np.float32)) < 1e-5


@pytest.mark.parametrize("options", OPTIONS)
def test_int8_convolution(random, options):
    # With scales that are powers of two, the reference has no rounding of its own.
    x = strider.QuantizedTensor(
        random.integers(0, 256, (2, 8, 9, 11), np.uint8), 0.5, 100
    )
    shape = (6, 8 // options.get("groups", 1), 3, 3)
    scales = 2.0 ** -np.arange(8, 14)
    weight = strider.QuantizedTensor(
        random.integers(-128, 128, shape, np.int8), scales, 0, 0
    )
    sums = convolve(x.dequantize(), weight.dequantize(), **options) + 3
    skip = strider.QuantizedTensor(
        random.integers(0, 256, sums.shape, np.uint8), 0.25, 7
    )
    conv = strider.QuantizedConv2d(weight, np.full(6, 3.0), **options)
    np.testing.assert_array_equal(
        conv(x, 2, 90).values, np.clip(np.rint(sums / 2) + 90, 0, 255)
    )
    y = conv(x, 2, 90, residual=skip, relu=True)
    expected = np.clip(np.rint((sums + skip.dequantize()) / 2) + 90, 90, 255)
    np.testing.assert_array_equal(y.values, expected)


def test_quantizing_tensors():
    x = np.array([[-1, 0.25, 0.75], [1000, 2, -3]])
    q = strider.quantize_per_tensor(x, 0.5, 10)
    np.testing.assert_array_equal(
        q.values, np.uint8([[8, 10, 12], [255, 14, 4]]), strict=True
    )
    np.testing.assert_array_equal(q.dequantize(), [[-1, 0, 1], [122.5, 2, -3]])
    q = strider.quantize_per_channel(x, [1, 0.25, 0.5], [0, 1, 2], 1, np.int8)
    np.testing.assert_array_equal(
        q.values, np.int8([[-1, 2, 4], [127, 9, -4]]), strict=True
    )


def test_operators_name_what_is_wrong():
    weight = np.ones((2, 3, 1, 1))
    for work, kind, message in [
        (lambda: strider.Conv2d(weight)(np.ones((1, 4, 2, 2))), ValueError, "4"),
        (lambda: strider.Conv2d(weight.astype(int)), ValueError, "weight is int64"),
        (lambda: strider.Conv2d(weight, stride=0), ValueError, "stride"),
        (
            lambda: strider.Conv2d(weight, padding="full"),
            ValueError,
            "padding is 'full'",
        ),
        (lambda: strider.QuantizedConv2d(weight), TypeError, "not a QuantizedTensor"),
        (lambda: strider.quantize_per_tensor(weight, 0.0, 0), ValueError, "scale"),
        (lambda: strider.Context(device="tpu"), ValueError, "device is 'tpu'"),
        (
            lambda: strider.MinMaxObserver(dtype="qint32"),
            ValueError,
            "dtype is 'qint32'",
        ),
    ]:
        with pytest.raises(kind, match=message):
            work()


def test_min_max_by_its_formula():
    observer = strider.MinMaxObserver()
    batch = np.array([-1, 4.1, np.nan])
    assert observer(batch) is batch
    scale, zero_point = observer.calculate_qparams()
    assert (scale.tolist(), zero_point.tolist()) == ([pytest.approx(0.02)], [50])
    observer.reset_min_max_vals()
    assert observer.min_val.size == 0

    observer = strider.PerChannelMinMaxObserver(
        dtype=np.int8, qscheme="per_channel_symmetric", ch_axis=1
    )
    observer(np.array([[1, -255], [127.5, 3]]))
    np.testing.assert_array_equal(observer.calculate_qparams(), [[1, 2], [0, 0]])


@pytest.mark.parametrize("kind", strider.Observer.__subclasses__())
def test_observers_pickle_save_and_merge(kind, random, tmp_path):
    batches = random.standard_normal((2, 3, 5000))
    whole, first, second = kind(), kind(), kind()
    for observer, batch in zip([first, second], batches, strict=True):
        whole(observer(batch))
    first.save(tmp_path / "state.json")
    for twin in (
        pickle.loads(pickle.dumps(first)),
        copy.deepcopy(first),
        strider.Observer.load(tmp_path / "state.json"),
    ):
        assert type(twin) is kind
        twin(batches[1])
        np.testing.assert_array_equal(
            twin.calculate_qparams(), whole.calculate_qparams()
        )
    if "Moving" in kind.__name__:
        with pytest.raises(RuntimeError, match="moving"):
            first.merge(second)
        return
    assert first.merge(second) is first
    assert first.max_val.max() == np.float32(batches.max())
    np.testing.assert_allclose(
        first.calculate_qparams()[0], whole.calculate_qparams()[0], 0.02
    )


def test_the_tracer_follows_its_schedule(tmp_path):
    conv = strider.Conv2d(np.ones((2, 3, 1, 1)))
    kept = []
    with profiler.Session(
        schedule=profiler.schedule(skip_first=2, wait=1, warmup=2, active=2, repeat=2),
        on_trace_ready=lambda s: kept.append([row.key for row in s.key_averages()]),
        with_flops=True,
    ) as session:
        for step in range(14):
            with profiler.record_function(f"step {step}"):
                conv(np.ones((1, 3, 4, 4)))
            session.step()
    steps = [[key for key in keys if key.startswith("step")] for keys in kept]
    assert steps == [["step 5", "step 6"], ["step 10", "step 11"]]
    (row,) = (row for row in session.key_averages() if row.key == "conv2d")
    # Each output takes three products and two sums.
    assert (row.count, row.flops) == (2, 2 * 32 * 5)
    session.export_chrome_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert "ProfilerStep#11" in {event["name"] for event in events}


def test_the_tracer_passes_errors_on_and_then_starts_again():
    with (
        pytest.raises(ZeroDivisionError),
        profiler.Session(on_trace_ready=lambda session: 1 / 0),
        profiler.record_function("work"),
    ):
        pass
    with profiler.Session() as session, pytest.raises(RuntimeError, match="session"):
        profiler.Session().start()
    with pytest.raises(RuntimeError, match="not running"):
        session.step()
