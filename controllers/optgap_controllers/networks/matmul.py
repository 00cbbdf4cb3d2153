"""Small float32 matrix products for use inside compiled kernels.

A product is built from tiles of the result that stay in vector registers for the whole sum. LLVM maps the vectors
onto the processor's own. That is as quick as BLAS where BLAS knows the processor, and twice as quick where it
misses AVX-512; and a whole network's pass can be one compiled call.
"""

from typing import Any

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

import optgap
from optgap import Array

_HAS_AVX512 = llvmlite.binding.get_host_cpu_features().get("avx512f", False)
_LANES = 16 if _HAS_AVX512 else 8
_TILE_ROWS = 8 if _HAS_AVX512 else 4  # with the vectors, as many sums as half the registers hold
_TILE_VECTORS = 2
_TILE_COLUMNS = _LANES * _TILE_VECTORS
_CACHE_LINE_BYTES = 64


def _tile_of(rows: int) -> Any:
    """An intrinsic for c[tile] = a[tile's rows] @ b[:, tile's columns], plus c[tile] as it was if `add`."""

    @intrinsic
    def tile(typing_context: Any, a: Any, b: Any, c: Any, row: Any, column: Any, add: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
            vector = ir.VectorType(ir.FloatType(), _LANES)
            kinds = dict(zip("abc", signature.args, strict=False))
            arrays = {
                name: context.make_array(kinds[name])(context, builder, arguments[i]) for i, name in enumerate("abc")
            }
            first_row, first_column, adds = arguments[3:]
            row_indices = [builder.add(first_row, first_row.type(i)) for i in range(rows)]
            column_indices = [builder.add(first_column, first_row.type(i * _LANES)) for i in range(_TILE_VECTORS)]

            def pointer(name: str, i: Any, j: Any) -> Any:
                return cgutils.get_item_pointer(context, builder, kinds[name], arrays[name], [i, j])

            def vector_pointer(name: str, i: Any, j: Any) -> Any:
                return builder.bitcast(pointer(name, i, j), vector.as_pointer())

            def broadcast(scalar: Any) -> Any:
                first_lane = builder.insert_element(vector(None), scalar, ir.IntType(32)(0))
                return builder.shuffle_vector(first_lane, vector(None), ir.VectorType(ir.IntType(32), _LANES)(None))

            sums = [[cgutils.alloca_once_value(builder, vector(None)) for _ in column_indices] for _ in row_indices]
            with cgutils.for_range(builder, cgutils.unpack_tuple(builder, arrays["b"].shape)[0]) as loop:
                right = [builder.load(vector_pointer("b", loop.index, j), align=4) for j in column_indices]
                for i, row_sums in zip(row_indices, sums, strict=True):
                    left = broadcast(builder.load(pointer("a", i, loop.index)))
                    for total, each in zip(row_sums, right, strict=True):
                        product = builder.fmul(left, each, flags=["contract"])
                        builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
            for i, row_sums in zip(row_indices, sums, strict=True):
                for j, total in zip(column_indices, row_sums, strict=True):
                    place = vector_pointer("c", i, j)
                    before = builder.select(adds, builder.load(place, align=4), vector(None))
                    builder.store(builder.fadd(before, builder.load(total)), place, align=4)

        return types.void(a, b, c, types.intp, types.intp, types.boolean), generate

    return tile


_tile = _tile_of(_TILE_ROWS)
_one_row_tile = _tile_of(1)


@optgap.kernel(fastmath={"contract"})
def matmul(a: Array, b: Array, c: Array, add: bool) -> None:
    """c = a @ b, or c += a @ b. All are float32. `a` may be transposed, and `b` and `c` must be contiguous."""
    rows, columns = c.shape
    tiled_rows = rows - rows % _TILE_ROWS
    tiled_columns = columns - columns % _TILE_COLUMNS
    for column in range(0, tiled_columns, _TILE_COLUMNS):
        for row in range(0, tiled_rows, _TILE_ROWS):
            _tile(a, b, c, row, column, add)
        for row in range(tiled_rows, rows):
            _one_row_tile(a, b, c, row, column, add)
    for row in range(rows if tiled_columns < columns else 0):
        rest = c[row, tiled_columns:]
        if not add:
            rest[:] = 0
        for inner in range(len(b)):
            for column in range(len(rest)):
                rest[column] += a[row, inner] * b[inner, tiled_columns + column]


@njit(inline="always")
def aligned(rows: int, columns: int) -> Array:
    """An empty float32 matrix that starts on a cache line, so that no vector straddles two."""
    spare = np.empty(rows * columns + _CACHE_LINE_BYTES // 4, np.float32)
    start = -np.int64(spare.ctypes.data) % _CACHE_LINE_BYTES // 4
    return spare[start : start + rows * columns].reshape(rows, columns)


@njit(inline="always")
def aligned_copy(matrix: Array) -> Array:
    copy = aligned(matrix.shape[0], matrix.shape[1])
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            copy[row, column] = matrix[row, column]
    return copy
