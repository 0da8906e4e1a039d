"""Copying and scaling a few dozen adjacent values, for use in compiled code.

LLVM vectorises a loop for hundreds of values, and runs a shorter one mostly one value at a time. This takes
`LANES` values at a time. A run is given by its array and the flat index of its first value.
"""

from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16


@intrinsic
def _scale_lanes(_: Any, target: Any, at: Any, source: Any, start: Any, factor: Any) -> Any:
    """target[at : at + LANES] = factor * source[start : start + LANES], on C-ordered arrays."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(context.get_data_type(source.dtype), LANES)
        to, origin = (
            builder.bitcast(
                builder.gep(
                    context.make_array(signature.args[i])(context, builder, values[i]).data, [values[i + 1]]
                ),
                vector.as_pointer(),
            )
            for i in (0, 2)
        )
        factors = ir.Constant(vector, None)
        for lane in range(LANES):
            factors = builder.insert_element(factors, values[4], cgutils.int32_t(lane))
        multiply = builder.fmul if isinstance(source.dtype, types.Float) else builder.mul
        builder.store(multiply(builder.load(origin, align=1), factors), to, align=1)

    return types.void(target, types.intp, source, types.intp, source.dtype), generate


@njit(cache=True, inline="always")
def scale_run(target: Any, at: int, source: Any, start: int, length: int, factor: Any) -> None:
    """Write `factor` times a run of `source` to `target`. Up to LANES − 1 values after it are overwritten."""
    rounded_up = (length + LANES - 1) // LANES * LANES
    if at + rounded_up <= target.size and start + rounded_up <= source.size:
        for offset in range(0, rounded_up, LANES):
            _scale_lanes(target, at + offset, source, start + offset, factor)  # type: ignore[call-arg]
    else:
        for offset in range(length):
            target.flat[at + offset] = factor * source.flat[start + offset]
