"""The scale and zero point that each observer chooses for the same batches."""

import numpy as np

import strider

random = np.random.default_rng(0)
batches = [random.standard_t(5, (8, 3, 32, 32)).astype(np.float32) for _ in range(10)]

for observer in [
    strider.MinMaxObserver(),
    strider.MinMaxObserver(dtype="qint8", qscheme="per_tensor_symmetric"),
    strider.MovingAverageMinMaxObserver(averaging_constant=0.1),
    strider.PerChannelMinMaxObserver(ch_axis=1),
    strider.MovingAveragePerChannelMinMaxObserver(ch_axis=1),
    strider.HistogramObserver(reduce_range=True),
    strider.PercentileObserver(percentile=99.9),
]:
    for batch in batches:
        observer(batch)
    scale, zero_point = observer.calculate_qparams()
    print(f"{type(observer).__name__:38} scale {scale} zero point {zero_point}")
