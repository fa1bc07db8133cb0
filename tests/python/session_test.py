import concurrent.futures
import multiprocessing
import pathlib
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import onnxruntime
import pytest
from models import Foreign, classifier, error, model_of, reference
from onnx import TensorProto, helper

import strider

MODEL = classifier()
DATA = pathlib.Path("tests/model/data")


def identity(element_type, shape=None):
    port = (element_type, shape)
    node = helper.make_node("Identity", ["x"], ["y"])
    return model_of([node], {"x": port}, {"y": port}).SerializeToString()


def endless_loop():
    count, flag = (TensorProto.INT64, []), (TensorProto.BOOL, [])
    value = (TensorProto.FLOAT, [1])
    body = model_of(
        [
            helper.make_node("Identity", ["on"], ["still"]),
            helper.make_node("Neg", ["v"], ["w"]),
        ],
        {"i": count, "on": flag, "v": value},
        {"still": flag, "w": value},
    ).graph
    loop = helper.make_node("Loop", ["turns", "", "x"], ["y"], body=body)
    return model_of(
        [loop], {"turns": count, "x": value}, {"y": value}
    ).SerializeToString()


def test_describes_itself_as_onnx_runtime_does():
    ours, theirs = strider.Session(MODEL), onnxruntime.InferenceSession(MODEL)
    for method in "get_inputs", "get_outputs":
        a, b = (
            [(p.name, p.shape, p.type) for p in getattr(s, method)()]
            for s in (ours, theirs)
        )
        assert a == b
    assert ours.get_modelmeta().custom_metadata_map == {"labels": "ä,b"}


def test_threads_at_many_shapes_match_onnx_runtime(random):
    session = strider.Session(MODEL, threads=2, max_plans=8)
    feeds = [
        {"x": random.random((1 + i % 3, 3, 9, i), np.float32)} for i in range(1, 41)
    ]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda feed: session.run(None, feed), feeds))
    for feed, outputs in zip(feeds, results, strict=True):
        for actual, expected in zip(outputs, reference(MODEL, feed), strict=True):
            assert error(actual, expected) < 1e-5


def test_gives_the_outputs_that_are_named(random):
    session = strider.Session(MODEL, precision="fast")
    feed = {"x": random.random((2, 3, 8, 8), np.float32)}
    scores, features = reference(MODEL, feed)
    outputs = session.run(["features", "scores"], feed)
    assert error(outputs[0], features) < 2e-3
    assert error(outputs[1], scores) < 2e-3
    assert outputs[0].flags.writeable


def test_takes_any_strides_and_dlpack(random):
    session = strider.Session(MODEL)
    x = random.random((2, 3, 6, 8), np.float32)
    expected = session.run(None, {"x": x})[0]
    frozen = x.copy()
    frozen.flags.writeable = False
    unaligned = np.frombuffer(b"." + x.tobytes(), np.float32, offset=1).reshape(x.shape)
    forms = [
        x.transpose(0, 2, 3, 1).copy().transpose(0, 3, 1, 2),
        np.asfortranarray(x),
        x[..., ::-1].copy()[..., ::-1],
        np.repeat(x, 2, axis=2)[:, :, ::2],
    ]
    for form in [
        *forms,
        *map(Foreign, forms),
        frozen,
        unaligned,
        x.astype(">f4"),
        x.tolist(),
    ]:
        np.testing.assert_array_equal(session.run(None, {"x": form})[0], expected)


def test_copies_no_dense_input(random):
    session = strider.Session(MODEL)
    x = random.random((1, 3, 128, 128), np.float32)

    def numpy_bytes(value):
        tracemalloc.start()
        session.run(None, {"x": value})
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    last = x.reshape(1, 128, 128, 3).transpose(0, 3, 1, 2)
    assert max(map(numpy_bytes, [x, last, Foreign(x), Foreign(last)])) < x.nbytes / 10
    assert numpy_bytes(np.asfortranarray(x)) >= x.nbytes


@pytest.mark.parametrize(
    "dtype", ["float32", "float16", "uint8", "int8", "int32", "int64", "bool"]
)
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_has_every_element_type(dtype, shape):
    x = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    model = identity(helper.np_dtype_to_tensor_dtype(x.dtype))
    (y,) = strider.Session(model).run(None, {"x": x})
    np.testing.assert_array_equal(y, x, strict=True)


def test_pickles_without_its_files(tmp_path):
    for name in "dynamo18.onnx", "dynamo18.onnx.data":
        shutil.copy(DATA / name, tmp_path)
    session = strider.Session(tmp_path / "dynamo18.onnx", threads=1)
    shutil.rmtree(tmp_path)
    copy = pickle.loads(pickle.dumps(session))
    names = [info.name for info in copy.get_inputs()]
    feed = {name: np.load(DATA / f"input{i}.npy") for i, name in enumerate(names)}
    assert error(copy.run(None, feed)[0], np.load(DATA / "output0.npy")) < 1e-5


def test_a_built_in_model_pickles_with_its_options(random):
    session = strider.Session("std_conv_3x3", precision="fast")
    feed = {session.get_inputs()[0].name: random.random((1, 64, 8, 8), np.float32)}
    copy = pickle.loads(pickle.dumps(session))
    np.testing.assert_array_equal(copy.run(None, feed), session.run(None, feed))


def test_a_forked_child_runs_and_exits(random):
    sessions = [strider.Session(MODEL, threads=2)]
    feed = {"x": random.random((4, 3, 32, 32), np.float32)}
    expected = sessions[0].run(None, feed)[0]

    def work():
        np.testing.assert_array_equal(sessions.pop().run(None, feed)[0], expected)

    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_program_exits_while_a_daemon_thread_runs():
    program = """
import threading, time, numpy, strider
conv = strider.Conv2d(numpy.ones((8, 8, 3, 3)))
def work():
    while True:
        conv(numpy.ones((1, 8, 64, 64), "f"))
threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)


def test_a_child_that_was_forked_in_mid_call_has_a_context():
    conv = strider.Conv2d(np.ones((8, 8, 3, 3)))
    x = np.ones((8, 8, 128, 128), np.float32)
    conv(x)
    children = [
        multiprocessing.get_context("fork").Process(target=conv, args=[x], daemon=True)
        for _ in range(4)
    ]

    def work():
        while any(child.pid is None for child in children):
            conv(x)

    threading.Thread(target=work).start()
    for child in children:
        child.start()
    for child in children:
        child.join(20)
        assert child.exitcode == 0


def test_other_threads_run_meanwhile_and_ctrl_c_stops_it():
    session = strider.Session(endless_loop())
    # It can send the signal only if the run has let go of the GIL.
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        session.run(None, {"turns": 2**62, "x": [1]})
    assert session.run(None, {"turns": 3, "x": [1]})[0] == -1


@pytest.mark.parametrize(
    ("names", "feed", "kind", "message"),
    [
        (None, {}, ValueError, "input 'x' is missing; the model takes 'x'"),
        (None, {"x": 1, "z": 1}, ValueError, "input 'z' is unknown"),
        (None, [1], TypeError, "a dict of arrays"),
        (
            None,
            {"x": np.ones(2)},
            ValueError,
            "'x' is float64 but the model takes float32",
        ),
        (None, {"x": [1]}, ValueError, "input 'x': is 1 but the model takes 2"),
        (
            ["z"],
            {"x": [1, 2]},
            ValueError,
            "output 'z' is unknown; the model gives 'y'",
        ),
        ("y", {"x": [1, 2]}, TypeError, "must be a list"),
    ],
)
def test_names_what_is_wrong_with_a_run(names, feed, kind, message):
    with pytest.raises(kind, match=message):
        strider.Session(identity(TensorProto.FLOAT, [2])).run(names, feed)


def test_names_what_is_wrong_with_a_model():
    port = {"x": (TensorProto.FLOAT, [2, 2])}
    det = model_of([helper.make_node("Det", ["x"], ["y"])], port, {"y": port["x"]})
    for model, options, kind, message in [
        ("missing.onnx", {}, FileNotFoundError, "missing.onnx: cannot open it"),
        ("resnet19", {}, FileNotFoundError, "neither a file nor a built-in model"),
        (DATA / "input0.npy", {}, ValueError, "input0.npy: .*ONNX"),
        (b"", {}, ValueError, "ONNX"),
        (7, {}, TypeError, "must be a path"),
        (det.SerializeToString(), {}, NotImplementedError, "operators: Det"),
        (MODEL, {"threads": None}, TypeError, "threads is None"),
        (MODEL, {"threads": -2}, ValueError, "threads is -2"),
        (MODEL, {"precision": "half"}, ValueError, "precision is 'half'"),
    ]:
        with pytest.raises(kind, match=message):
            strider.Session(model, **options)
