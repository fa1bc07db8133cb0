"""Runs examples/python, but for the one that needs PyTorch."""

import importlib
import json
import os
import pathlib
import runpy
import signal
import sys

import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from models import classifier, reference

import strider

EXAMPLES = pathlib.Path("examples/python").absolute()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def output_of(name):
        monkeypatch.chdir(tmp_path)
        runpy.run_path(EXAMPLES / name, run_name="__main__")
        return capsys.readouterr().out

    return output_of


def test_int8_convolution(run, tmp_path):
    output = run("int8_convolution.py")
    assert "quantized::conv2d_relu" in output
    assert 0 < float(output.split()[-1]) < 0.03
    assert len(list(tmp_path.glob("logs/*.pt.trace.json"))) == 2


def test_grouped_convolution(run, tmp_path):
    assert "[8, 224, 56, 56]" in run("grouped_convolution.py")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events].count("grouped") == 5


def test_resnext_layers(run):
    lines = run("resnext_layers.py").splitlines()
    assert len(lines) == 24 + 1
    assert lines[-1].startswith("104 convolutions")


def test_observers(run):
    assert run("observers.py").count("zero point") == 7


class KillOnce(WorkerPlugin):
    """Kills the first worker that has finished three shards."""

    def __init__(self, marker):
        self.marker = marker
        self.finished = 0

    def transition(self, key, start, finish, **details):
        if (start, finish) == ("executing", "memory") and "score_shard" in key:
            self.finished += 1
        if self.finished == 3:
            try:
                self.marker.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


def test_a_cluster_that_loses_a_worker_scores_as_one_process(
    random, tmp_path, monkeypatch
):
    model = classifier()
    images = random.standard_normal((200, 3, 8, 8), np.float32)
    labels = reference(model, {"x": images})[0].argmax(1)
    labels[::4] = -1
    models = [tmp_path / "float.onnx", tmp_path / "int8.onnx"]
    models[0].write_bytes(model)
    strider.quantize(model, images[:16], runs=0).save(models[1])
    shards = [str(tmp_path / f"{i}.npz") for i in range(20)]
    for i, path in enumerate(shards):
        np.savez(path, images=images[i::20], labels=labels[i::20])

    # The workers import both by name.
    folders = [str(EXAMPLES), str(pathlib.Path(__file__).parent.absolute())]
    monkeypatch.setattr(sys, "path", [*sys.path, *folders])
    example = importlib.import_module("score_on_dask")
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=tmp_path,
        ) as cluster,
        Client(cluster) as client,
    ):
        client.register_plugin(KillOnce(tmp_path / "killed"))
        tally = example.score(client, models, shards)

    assert (tmp_path / "killed").exists()
    int8 = strider.Session(models[1])
    classes = [int8.run(None, {"x": image[None]})[0].argmax() for image in images]
    assert (tally.samples, tally.right) == (200, [150, np.sum(classes == labels)])
    alone = strider.PerChannelMinMaxObserver(ch_axis=1)
    alone(images)
    np.testing.assert_array_equal(
        tally.observer.calculate_qparams(), alone.calculate_qparams()
    )
