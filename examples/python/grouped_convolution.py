"""A traced grouped convolution, on a GPU if there is one. Writes ./trace.json."""

import numpy as np

import strider
from strider import profiler

on_gpu = strider.cuda_is_available()
context = strider.Context(device="cuda" if on_gpu else "cpu")

random = np.random.default_rng(0)
weight = random.standard_normal((224, 112, 3, 3), np.float32)
conv = strider.Conv2d(weight, stride=2, padding=1, groups=2)
# Channels-last: the array is NHWC in memory, and NCHW in its axes.
x = random.standard_normal((8, 56, 56, 224), np.float32).transpose(0, 3, 1, 2)
conv(x, context=context)  # The first call packs the weights.

with profiler.Session(record_shapes=True, with_flops=True, cuda=on_gpu) as session:
    for _ in range(5):
        with profiler.record_function("grouped"):
            conv(x, context=context)

session.export_chrome_trace("trace.json")
print(f"on {context.device}")
print(session.key_averages(group_by_input_shape=True).table())
