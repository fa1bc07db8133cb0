"""For each operator, a function that adds a random use of it to a graph.

A recipe need not always be valid: what ONNX's shape inference rejects is drawn again.
"""

from random_graphs.graph import Recipe
from random_graphs.recipes import (
    control,
    detection,
    elementwise,
    movement,
    products,
    quantized,
    reductions,
    spatial,
)

FAMILIES = (
    control,
    detection,
    elementwise,
    movement,
    products,
    quantized,
    reductions,
    spatial,
)
RECIPES: dict[str, Recipe] = {
    op: recipe
    for family in FAMILIES
    for ops, recipe in family.RECIPES.items()
    for op in ops.split()
}
