"""Edits to a list of layer plans. Every edit leaves fields and strides that tile."""

from collections.abc import Sequence
from typing import Any

from srl.core import checks
from srl.core.geometry import HIDDEN_OUTPUTS, LayerPlan, Pair, Tiling, automatic_layers, valid_strides

Plans = Sequence[LayerPlan]  # the last one has no field: it covers all that is left


def tilings(size: Pair, plans: Plans) -> list[tuple[Tiling, Tiling]]:
    """Down and across for each layer: its own field and stride if they tile, or else the nearest that do."""
    result = []
    for plan in plans:
        field = checks.pair("field", plan.get("field", size))
        stride = checks.pair("stride", plan.get("stride", 1))
        down, across = map(_nearest, size, field, stride, strict=True)
        result.append((down, down if size[0] == size[1] else across))
        size = result[-1][0].nodes, result[-1][1].nodes
    return result


def fitted(size: Pair, plans: Plans) -> list[LayerPlan]:
    hidden: list[LayerPlan] = [
        {**plan, "field": _short(down.field, across.field), "stride": _short(down.stride, across.stride)}
        for plan, (down, across) in zip(plans[:-1], tilings(size, plans), strict=False)
    ]
    return [*hidden, {key: value for key, value in plans[-1].items() if key not in ("field", "stride")}]


def changed(size: Pair, plans: Plans, index: int, **changes: Any) -> list[LayerPlan]:
    return fitted(size, [*plans[:index], {**plans[index], **changes}, *plans[index + 1 :]])


def removed(size: Pair, plans: Plans, index: int) -> list[LayerPlan]:
    return fitted(size, [*plans[:index], *plans[index + 1 :]])


def added(size: Pair, plans: Plans) -> list[LayerPlan]:
    """Insert a layer below the last, shaped as the thesis would shape it."""
    down, across = tilings(size, plans)[-1]
    usual = automatic_layers((down.size, across.size, 1))[0]
    halves = {"field": [(down.size + 1) // 2, (across.size + 1) // 2], "stride": 1}
    return fitted(size, [*plans[:-1], {**(usual or halves), "outputs": HIDDEN_OUTPUTS}, plans[-1]])


def _nearest(size: int, field: int, stride: int) -> Tiling:
    field = min(field, size)
    # By ratio, since a stride of 1 multiplies the nodes and is a poor stand-in for 2 or 3.
    stride = min(valid_strides(size, field), key=lambda valid: max(valid / stride, stride / valid))
    return Tiling(size, field, stride)


def _short(down: int, across: int) -> int | list[int]:
    return down if down == across else [down, across]
