"""A prepacked int8 convolution with a ReLU, under a scheduled profiler.

Writes two traces to ./logs, for Perfetto or TensorBoard.
"""

import numpy as np

import strider
from strider import profiler

random = np.random.default_rng(0)
image = random.standard_normal((1, 3, 224, 224), np.float32)
weight = random.standard_normal((64, 3, 7, 7), np.float32) / 12
bias = random.standard_normal(64, np.float32)

x = strider.quantize_per_tensor(image, scale=0.03, zero_point=128)
scales = np.abs(weight).max(axis=(1, 2, 3)) / 127
int8_weight = strider.quantize_per_channel(weight, scales, zero_points=0)
conv = strider.QuantizedConv2d(int8_weight, bias, stride=2, padding=3)

with profiler.Session(
    schedule=profiler.schedule(skip_first=2, wait=1, warmup=2, active=2, repeat=2),
    on_trace_ready=profiler.tensorboard_trace_handler("logs"),
    record_shapes=True,
    profile_memory=True,
) as session:
    for _ in range(12):
        y = conv(x, scale=0.03, zero_point=0, relu=True)
        session.step()

print(session.key_averages().table(sort_by="cpu_time_total"))
exact = strider.Conv2d(weight, bias, stride=2, padding=3)(image, relu=True)
error = np.linalg.norm(y.dequantize() - exact) / np.linalg.norm(exact)
print(f"relative error against float32: {error:.3f}")
