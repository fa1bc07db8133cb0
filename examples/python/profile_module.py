"""A per-layer profile of a torchvision module. Writes ./profile.html too.

Needs torch, torchvision and onnxscript.
"""

from pathlib import Path

import torchvision

import strider

module = torchvision.models.resnet18()
profile = strider.profile(module, [(1, 3, 224, 224)], timing=True, runs=10)

print(profile)
print(f"{profile.total.macs:,} MACs and {profile.total.params:,} parameters")
slowest = max(profile, key=lambda row: row.lat or 0)
print(f"The slowest layer is {slowest.name}, at {slowest.lat:.2f} ms.")
Path("profile.html").write_text(profile.to_html(), encoding="utf-8")
