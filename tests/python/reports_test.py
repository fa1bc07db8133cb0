import html
import pickle
import signal
import threading

import numpy as np
import onnx
import pytest
from models import Foreign, classifier, error, reference

import strider

MODEL = classifier()


def test_counts_a_built_in_model_as_torchvision_does():
    profile = strider.profile("resnet18")
    assert profile.total.params == 11_689_512
    assert profile.total.macs == sum(row.macs for row in profile) == 1_814_073_344
    assert (profile[0].name, profile[0].out_shape) == ("conv1", [1, 64, 112, 112])
    assert profile.total.lat is None
    assert len(strider.profile("resnet18", view="node")) == 1
    assert "layer4" in [row.name for row in strider.profile("resnet18", depth=1)]


def test_times_a_file_at_a_shape(tmp_path):
    path = tmp_path / "a<b>.onnx"
    path.write_bytes(MODEL)
    profile = strider.profile(path, [(2, 3, 8, 8)], timing=True, runs=3, threads=1)
    assert profile[0].macs == 2 * 8 * 8 * 16 * 27
    assert profile[0].lat > 0
    assert profile[1].fused_into == profile[0].name
    frame = profile.to_pandas()
    assert frame["macs"].sum() == profile.total.macs
    assert frame["lat[%]"].sum() == pytest.approx(100)
    assert profile[0].name in str(profile)
    assert html.escape(profile.to_html()) in profile._repr_html_()
    assert "a<b>" not in profile.to_html()
    assert pickle.loads(pickle.dumps(profile)).total == profile.total
    assert strider.profile(MODEL, (2, 3, 8, 8)).total.macs == profile.total.macs


def test_profile_names_what_is_wrong():
    with pytest.raises(ValueError, match="give its shape"):
        strider.profile(MODEL)
    with pytest.raises(ValueError, match="view is 'tree'"):
        strider.profile("resnet18", view="tree")
    with pytest.raises(TypeError, match="a list of shapes"):
        strider.profile(MODEL, {"x": (1, 3, 8, 8)})


@pytest.fixture
def images(random):
    return random.random((16, 3, 12, 12), np.float32)


def test_a_quantized_model_runs_here_and_in_onnx_runtime(images, tmp_path):
    int8 = strider.quantize(MODEL, images, runs=0)
    assert [layer["quantized"] for layer in int8.report["layers"]][:2] == [True, True]
    assert int8.report["calibration_samples"] == 16
    assert int8.to_pandas()["name"][0] in str(int8)
    int8.save(tmp_path / "int8.onnx")
    onnx.checker.check_model(tmp_path / "int8.onnx", full_check=True)
    feed = {"x": images}
    scores = strider.Session(int8).run(None, feed)[0]
    assert 0 < error(scores, reference(MODEL, feed)[0]) < 0.02
    assert error(scores, reference(bytes(int8), feed)[0]) < 0.005


def test_samples_come_from_any_iterable(images):
    def reusing_one_buffer():
        buffer = np.empty_like(images[:1])
        for image in images:
            buffer[0] = image
            yield buffer

    for model in MODEL, classifier(batch=1):
        expected = bytes(strider.quantize(model, images, runs=0))
        for samples in [
            list(images),
            reusing_one_buffer(),
            [images[:5].astype(np.float64), images[5:]],
            ({"x": image} for image in images),
            {"x": images},
            [
                (Foreign(batch), [np.zeros(1), np.zeros(3)])
                for batch in np.split(images, 2)
            ],
        ]:
            assert bytes(strider.quantize(model, samples, runs=0)) == expected


def test_searches_to_a_bound_on_a_metric(images):
    exact = reference(MODEL, {"x": images})[0]

    def closeness(session):
        return -error(session.run(None, {"x": images})[0], exact)

    scores = strider.quantize(MODEL, images, metric=closeness, runs=0).report["total"][
        "metric"
    ]
    assert scores["name"] == "closeness"
    drop = scores["float_score"] - scores["int8_score"]
    assert drop > 1e-3
    bounded = strider.quantize(
        MODEL, images, metric=closeness, max_drop=drop / 2, runs=0
    )
    assert closeness(strider.Session(bounded)) >= scores["float_score"] - drop / 2
    assert "max-drop" in set(bounded.to_pandas()["why_float"])


def test_quantize_names_what_is_wrong(images):
    with pytest.raises(ZeroDivisionError):
        strider.quantize(MODEL, images, metric=lambda session: 1 / 0)
    with pytest.raises(TypeError, match="must be arrays"):
        strider.quantize(MODEL, ["cat.jpg"])
    for samples, options, message in [
        ([], {}, "no samples"),
        ([{"y": images}], {}, "sample 0 has no input 'x'"),
        (images.astype(np.uint8), {}, "sample 0 is uint8 but must be float32"),
        (images * np.nan, {}, "NaN"),
        (images, {"target": "ncnn"}, "target is 'ncnn'"),
        (images, {"observer": "kl"}, "observer is 'kl'"),
        (images, {"max_drop": 1}, "no metric"),
    ]:
        with pytest.raises(ValueError, match=message):
            strider.quantize(MODEL, samples, **options)


def test_ctrl_c_stops_long_work(images):
    for work in [
        lambda: strider.profile(
            MODEL, [images.shape], timing=True, warmup=10**9, runs=1
        ),
        lambda: strider.quantize(MODEL, images, runs=10**6),
    ]:
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            work()
