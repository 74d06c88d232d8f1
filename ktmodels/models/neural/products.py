"""A few rows times a matrix, inside a compiled loop.

A recurrence multiplies by the same matrix at every step. BLAS rearranges it on each call, which for a few rows
takes longer than the product. Here it is rearranged once, into panels whose sums fit the CPU's registers.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor, nn

ROWS, COLUMNS = 4, 32  # of a tile


def panels_of(matrix: Tensor) -> np.ndarray:
    """(depth, columns) -> (panels, depth, COLUMNS), padded with zeros."""
    padded = nn.functional.pad(matrix.detach(), (0, -matrix.shape[1] % COLUMNS))
    return padded.unflatten(1, (-1, COLUMNS)).transpose(0, 1).contiguous().numpy()


@njit(cache=True)
def operands(rows: int, panels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Zeros for `multiply`'s `left` and `product`, rounded up to whole tiles."""
    rows += -rows % ROWS
    return np.zeros((rows, panels.shape[1]), np.float32), np.zeros((rows, len(panels) * COLUMNS), np.float32)


@njit(cache=True)
def multiply(left: np.ndarray, rows: int, panels: np.ndarray, product: np.ndarray) -> None:
    """product[:rows] = left[:rows] @ matrix, and so on to the end of the last tile."""
    for panel in range(len(panels)):
        for row in range(0, rows, ROWS):
            _tile(left, row, panels, panel, product)


@intrinsic
def _tile(_: Any, left: Any, row: Any, panels: Any, panel: Any, product: Any) -> Any:
    """One tile, written with LLVM's vectors, which suit any CPU. Plain numba keeps such sums in memory."""
    matrix = types.float32[:, ::1]
    return types.void(matrix, types.intp, types.float32[:, :, ::1], types.intp, matrix), _emit_tile


def _emit_tile(context: Any, code: ir.IRBuilder, signature: Any, given: list[ir.Value]) -> None:
    vector, lane = ir.VectorType(ir.FloatType(), COLUMNS), ir.IntType(32)
    row, panel, zero = given[1], given[3], given[1].type(0)
    left, panels, product = (
        context.make_array(signature.args[at])(context, code, given[at]) for at in (0, 2, 4)
    )

    def address(array: Any, *indices: ir.Value) -> ir.Value:
        shape, strides = (cgutils.unpack_tuple(code, part) for part in (array.shape, array.strides))
        return cgutils.get_item_pointer2(context, code, array.data, shape, strides, "C", indices)

    rows = [code.add(row, row.type(offset)) for offset in range(ROWS)]
    sums = [cgutils.alloca_once_value(code, vector([0.0] * COLUMNS)) for _ in rows]
    with cgutils.for_range(code, code.extract_value(panels.shape, 1)) as depth:
        weights = code.load(
            code.bitcast(address(panels, panel, depth.index, zero), vector.as_pointer()), align=4
        )
        for each, total in zip(rows, sums, strict=True):
            first = code.insert_element(
                vector(ir.Undefined), code.load(address(left, each, depth.index)), lane(0)
            )
            factor = code.shuffle_vector(first, first, ir.VectorType(lane, COLUMNS)([0] * COLUMNS))
            term = code.fmul(factor, weights, flags=["contract"])
            code.store(code.fadd(code.load(total), term, flags=["contract"]), total)
    column = code.mul(panel, panel.type(COLUMNS))
    for each, total in zip(rows, sums, strict=True):
        code.store(
            code.load(total), code.bitcast(address(product, each, column), vector.as_pointer()), align=4
        )
