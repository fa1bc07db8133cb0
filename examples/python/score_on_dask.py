"""Scores a float and an int8 model on a Dask cluster, and observes the inputs.

usage: score_on_dask.py FLOAT.onnx INT8.onnx SHARD.npz...

Each shard has the arrays `images` and `labels`, at a path that every worker can read.
Set DASK_SCHEDULER_ADDRESS to use a cluster; otherwise this starts one on the machine.
"""

import dataclasses
import functools
import sys
from collections.abc import Sequence

import numpy as np
from distributed import Client

import strider


@dataclasses.dataclass
class Tally:
    samples: int
    right: list[int]  # For each model.
    observer: strider.Observer

    def __add__(self, other: "Tally") -> "Tally":
        right = [a + b for a, b in zip(self.right, other.right, strict=True)]
        observer = self.observer.merge(other.observer)
        return Tally(self.samples + other.samples, right, observer)


def score_shard(path: str, sessions: Sequence[strider.Session]) -> Tally:
    with np.load(path) as shard:
        images, labels = shard["images"], shard["labels"]
    observer = strider.PerChannelMinMaxObserver(ch_axis=1)
    observer(images)
    right = []
    for session in sessions:
        name = session.get_inputs()[0].name
        scores = [session.run(None, {name: image[None]})[0] for image in images]
        right.append(int(np.sum([row.argmax() for row in scores] == labels)))
    return Tally(len(labels), right, observer)


def score(client: Client, models: Sequence[str], shards: Sequence[str]) -> Tally:
    # A task's result is unpickled once on each worker that needs it, whose threads
    # then share it. And unlike scattered data, Dask makes it again if it is lost.
    sessions = [
        client.submit(lambda s: s, strider.Session(path, threads=1), pure=False)
        for path in models
    ]
    tallies: list[Tally] = client.gather(
        client.map(score_shard, shards, sessions=sessions)
    )
    return functools.reduce(Tally.__add__, tallies)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    with Client() as client:
        tally = score(client, sys.argv[1:3], sys.argv[3:])
    for model, right in zip(sys.argv[1:3], tally.right, strict=True):
        print(f"{model}: top-1 {100 * right / tally.samples:.2f}%")
    print("scales of the input's channels:", tally.observer.calculate_qparams()[0])
