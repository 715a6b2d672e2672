"""L-BFGS on the augmented Lagrangian of the low-rank relaxation, in float32.

With unit columns V, X = VᵀV, a balance vector a with multipliers u, and inequalities with slacks t(X) and
multipliers γ, it minimises

    -⟨C, X⟩ + ε Σ_i X_0i² - μ log det VVᵀ
    + 2 (Va)·(Vu) + (ρ/2)‖Va‖² + (τ/2)(V_0·Va)² + Σ max(0, γ - σ t(X))² / 2σ.

A range of sizes asks only for ‖Va‖² ≤ d². Then u and τ are 0, and ρ is a multiplier with a penalty ν, so that
its term is max(0, ρ + ν(‖Va‖² - d²))² / 4ν.

The variables are the columns before normalising. Vectors are columns so that loops run along the long side.
"""

from typing import NamedTuple, Self

import numpy as np

from exactml.base.arrays import Floats, Singles
from exactml.base.jit import kernel
from exactml.solver.prove.cuts import Rows

UNSTARTED = -1  # as the number of steps stored
_MEMORY = 4
_RIDGE = 1e-3  # keeps VVᵀ invertible in float32
_SUFFICIENT_DECREASE = 1e-4
_MOST_BACKTRACKS = 8
_NOISE = 1e-5  # of a value summed in float32
_FLATTENING = 0.8  # the most of its first slope that a step may leave, where the value is only noise
_LEAST_CURVATURE = 1e-20


class Lagrangian(NamedTuple):
    matrix: Singles  # C, (size, size)
    balance: Singles  # a, (size,)
    balance_multipliers: Singles  # u, (size,)
    cuts: Rows
    cut_penalties: Singles  # σ, (cuts,)
    cut_multipliers: Singles  # γ, (cuts,)
    product_multipliers: Singles  # γ for x_i x_j ≥ 0, (size, size); empty if these are not imposed
    cushion: float  # ε
    balance_penalty: float  # ρ
    count_penalty: float  # τ
    range_penalty: float  # ν, or 0 for one size
    leeway: float  # d²
    barrier: float  # μ
    product_penalty: float  # σ


class Point(NamedTuple):
    """V, and what an evaluation leaves behind."""

    vectors: Singles  # V, (rank, size)
    alignment: Singles  # X_0i, with 0 for the reference itself
    diagonal: Singles  # y, the multipliers of the unit lengths
    imbalance: Singles  # Va, (rank,)
    cut_multipliers: Singles  # max(0, γ - σ t(X))
    product_multipliers: Singles  # likewise
    gram: Singles  # X; empty without inequalities
    folded: Singles  # C plus the weighted inequalities; likewise
    image: Singles  # folded Vᵀ, (size, rank): BLAS is twice as fast with the square matrix on the left
    inverse_length: Singles  # of the variables' columns

    @classmethod
    def at(cls, vectors: Singles, problem: Lagrangian) -> Self:
        rank, size = vectors.shape
        dense = size if problem.cut_multipliers.size or problem.product_multipliers.size else 0
        return cls(
            vectors=vectors.copy(),
            alignment=np.empty(size, np.float32),
            diagonal=np.empty(size, np.float32),
            imbalance=np.empty(rank, np.float32),
            cut_multipliers=np.empty_like(problem.cut_multipliers),
            product_multipliers=np.zeros_like(problem.product_multipliers),
            gram=np.empty((dense, dense), np.float32),
            folded=np.empty((dense, dense), np.float32),
            image=np.empty((size, rank), np.float32),
            inverse_length=np.empty(size, np.float32),
        )


class Memory(NamedTuple):
    """What L-BFGS carries from one slice to the next. Vectors of variables are flattened."""

    preconditioner: Singles
    variables: Singles
    gradient: Singles
    direction: Singles
    steps: Singles  # (_MEMORY, variables)
    changes: Singles  # of the gradient, likewise
    curvatures: Floats  # (_MEMORY,)

    @classmethod
    def fresh(cls, point: Point, preconditioner: Singles) -> Self:
        gradient, direction = np.empty((2, point.vectors.size), np.float32)
        steps, changes = np.empty((2, _MEMORY, point.vectors.size), np.float32)
        return cls(
            preconditioner, point.vectors.flatten(), gradient, direction, steps, changes, np.empty(_MEMORY)
        )


@kernel(fastmath=True)
def _dot(left: Singles, right: Singles) -> float:
    total = np.float32(0)
    for i in range(len(left)):
        total += left[i] * right[i]
    return float(total)


@kernel(fastmath=True)
def _add(target: Singles, factor: float, source: Singles) -> None:
    single = np.float32(factor)
    for i in range(len(target)):
        target[i] += single * source[i]


@kernel(fastmath=True)
def _fold_products(
    matrix: Singles, old: Singles, penalty: float, gram: Singles, new: Singles, folded: Singles
) -> float:
    """Fold in the slacks 4 x_i x_j = 1 + X_0i + X_0j + X_ij; return what they add to -⟨folded, X⟩."""
    size = len(matrix)
    sigma = np.float32(penalty)
    value = 0.0
    for i in range(1, size):
        own = np.float32(1) + gram[0, i]
        total = np.float32(0)
        terms = np.float32(0)
        for j in range(size):
            slack = own + gram[0, j] + gram[i, j]
            multiplier = max(np.float32(0), old[i, j] - sigma * slack)
            new[i, j] = multiplier
            folded[i, j] = matrix[i, j] + np.float32(0.5) * multiplier
            total += multiplier
            terms += multiplier * (multiplier + np.float32(2) * sigma * slack)
        folded[i, 0] = folded[0, i] = matrix[0, i] + total / 2
        value += float(terms / (4 * penalty) - total / 2)
    folded[0, 0] = matrix[0, 0]
    return value


@kernel(fastmath=True)
def _fold_cuts(problem: Lagrangian, gram: Singles, new: Singles, folded: Singles) -> float:
    """Fold in the cuts' slacks; return what they add to -⟨folded, X⟩. The matrices come flattened."""
    starts, entries, mirrors, factors, constants, _ = problem.cuts
    old, penalties = problem.cut_multipliers, problem.cut_penalties
    value = 0.0
    for cut in range(len(new)):
        products = np.float32(0)
        for term in range(starts[cut], starts[cut + 1]):
            products += factors[term] * gram[entries[term]]
        multiplier = max(np.float32(0), old[cut] - penalties[cut] * (products + constants[cut]))
        new[cut] = multiplier
        half = np.float32(0.5) * multiplier
        value += float(multiplier * (half / penalties[cut] + products))
    for cut in range(len(new)):
        if new[cut] > 0:
            half = np.float32(0.5) * new[cut]
            for term in range(starts[cut], starts[cut + 1]):
                folded[entries[term]] += half * factors[term]
                folded[mirrors[term]] += half * factors[term]
    return value


@kernel(fastmath=True)
def _invert(matrix: Singles) -> float:
    """Invert a small positive definite matrix in place, and return the logarithm of its determinant."""
    rank = len(matrix)
    pivot_row = np.empty(rank, np.float32)
    logarithm = 0.0
    for pivot in range(rank):
        logarithm += np.log(matrix[pivot, pivot])
        inverse = np.float32(1) / matrix[pivot, pivot]
        matrix[pivot, pivot] = 1
        for column in range(rank):
            pivot_row[column] = matrix[pivot, column] * inverse
        for row in range(rank):
            factor = matrix[row, pivot]
            matrix[row, pivot] = 0
            for column in range(rank):
                matrix[row, column] -= factor * pivot_row[column]
        for column in range(rank):
            matrix[pivot, column] = pivot_row[column]
    return logarithm


@kernel(fastmath=True)
def _add_barrier(weight: float, vectors: Singles, image: Singles) -> float:
    """Add the barrier's pull μ Vᵀ(VVᵀ)⁻¹ to the image; return what it adds to -⟨image, Vᵀ⟩."""
    inner = np.dot(vectors, vectors.T)
    for row in range(len(inner)):
        inner[row, row] += _RIDGE
    value = -_invert(inner)
    for row in range(len(inner)):
        value += 1 - _RIDGE * inner[row, row]
    _add(image.reshape(image.size), weight, np.dot(vectors.T, inner).reshape(image.size))
    return weight * value


@kernel(fastmath=True)
def _normalise(variables: Singles, vectors: Singles, inverse_length: Singles, alignment: Singles) -> None:
    rank, size = vectors.shape
    for i in range(size):
        inverse_length[i] = 0
        alignment[i] = 0
    for row in range(rank):
        for i in range(size):
            inverse_length[i] += variables[row, i] * variables[row, i]
    for i in range(size):
        inverse_length[i] = np.float32(1) / np.sqrt(inverse_length[i])
    for row in range(rank):
        reference = variables[row, 0] * inverse_length[0]
        for i in range(size):
            vectors[row, i] = variables[row, i] * inverse_length[i]
            alignment[i] += reference * vectors[row, i]
    alignment[0] = 0


@kernel(fastmath=True)
def _evaluate(problem: Lagrangian, variables: Singles, point: Point, gradient: Singles) -> float:
    """Return the value and write the gradient. Both `variables` and `gradient` are (rank, size)."""
    vectors, alignment, diagonal, imbalance = point.vectors, point.alignment, point.diagonal, point.imbalance
    new_cuts, new_products = point.cut_multipliers, point.product_multipliers
    gram, folded, image, inverse_length = point.gram, point.folded, point.image, point.inverse_length
    matrix, balance, multipliers = problem.matrix, problem.balance, problem.balance_multipliers
    rank, size = vectors.shape
    _normalise(variables, vectors, inverse_length, alignment)
    value = -problem.cushion * _dot(alignment, alignment)
    if len(gram):
        np.dot(vectors.T, vectors, gram)
        if len(new_products):
            old_products = problem.product_multipliers
            value += _fold_products(matrix, old_products, problem.product_penalty, gram, new_products, folded)
        else:
            for i in range(size):
                for j in range(size):
                    folded[i, j] = matrix[i, j]
        value += _fold_cuts(problem, gram.reshape(size * size), new_cuts, folded.reshape(size * size))
    np.dot(folded if len(gram) else matrix, vectors.T, image)

    if problem.barrier:
        value += _add_barrier(problem.barrier, vectors, image)

    miscount = 0.0
    for row in range(rank):
        imbalance[row] = _dot(vectors[row], balance)
        miscount += vectors[row, 0] * imbalance[row]
    price = problem.count_penalty / 2 * miscount  # acts as an addition to u_0
    value -= price * miscount
    stiffness = problem.balance_penalty
    if problem.range_penalty:
        squared = _dot(imbalance, imbalance)
        stiffness = max(0.0, stiffness + problem.range_penalty * (squared - problem.leeway))
        value += stiffness * (stiffness / (4 * problem.range_penalty) - squared / 2)

    # First `gradient` holds the pull on V: minus half the gradient, were the lengths free.
    for i in range(size):
        diagonal[i] = 0
    for row in range(rank):
        excess = imbalance[row]
        lift = np.float32(problem.cushion * vectors[row, 0])
        push = np.float32(_dot(vectors[row], multipliers) + price * vectors[row, 0] + stiffness / 2 * excess)
        for i in range(size):
            gradient[row, i] = image[i, row]
        for i in range(size):
            gradient[row, i] -= push * balance[i] + excess * multipliers[i] + lift * alignment[i]
        gradient[row, 0] -= price * excess + problem.cushion * _dot(vectors[row], alignment)
        for i in range(size):
            diagonal[i] += gradient[row, i] * vectors[row, i]
    for row in range(rank):
        for i in range(size):
            gradient[row, i] = (
                np.float32(2) * (diagonal[i] * vectors[row, i] - gradient[row, i]) * inverse_length[i]
            )
    for i in range(size):
        value -= diagonal[i]
    return value


@kernel(fastmath=True)
def _two_loops(memory: Memory, stored: int, scale: float) -> None:
    """The L-BFGS direction, from the last of the `stored` steps and changes of gradient."""
    preconditioner, _, gradient, direction, steps, changes, curvatures = memory
    weights = np.empty(_MEMORY)
    oldest = max(0, stored - _MEMORY)
    for i in range(len(gradient)):
        direction[i] = -gradient[i]
    for entry in range(stored - 1, oldest - 1, -1):
        slot = entry % _MEMORY
        weights[slot] = _dot(steps[slot], direction) / curvatures[slot]
        _add(direction, -weights[slot], changes[slot])
    for i in range(len(gradient)):
        direction[i] *= np.float32(scale) * preconditioner[i]
    for entry in range(oldest, stored):
        slot = entry % _MEMORY
        _add(direction, weights[slot] - _dot(changes[slot], direction) / curvatures[slot], steps[slot])


@kernel(fastmath=True)
def minimise(
    problem: Lagrangian,
    point: Point,
    memory: Memory,
    iterations: int,
    value: float,
    stored: int,
    scale: float,
) -> tuple[float, float, int, float]:
    """Move `point.vectors` downhill, and leave `point` evaluated there.

    Returns the gradient's norm, and then what the next call goes on from: the value, the number of steps
    stored, and the length of a step.
    """
    preconditioner, variables, gradient, direction, steps, changes, curvatures = memory
    length, shape = len(preconditioner), point.vectors.shape
    if stored == UNSTARTED:
        value = _evaluate(problem, variables.reshape(shape), point, gradient.reshape(shape))
        stored += 1
    for _ in range(iterations):
        _two_loops(memory, stored, scale)
        slope = _dot(gradient, direction)
        slot = stored % _MEMORY
        step, change = steps[slot], changes[slot]
        for i in range(length):
            change[i] = -gradient[i]
        stride, wanted, trial = 0.0, 1.0, value
        for _ in range(_MOST_BACKTRACKS):
            _add(variables, wanted - stride, direction)
            stride = wanted
            trial = _evaluate(problem, variables.reshape(shape), point, gradient.reshape(shape))
            # Within float32's noise the value says nothing, and the slope has to do.
            flat = trial < value + _NOISE * abs(value) and _dot(gradient, direction) < -_FLATTENING * slope
            if flat or trial <= value + _SUFFICIENT_DECREASE * stride * slope:
                break
            # The least point of the parabola through both ends, kept within reason.
            wanted = stride * min(0.5, max(0.1, -stride * slope / (2 * (trial - value - stride * slope))))
        else:
            value, stored = trial, 0
            break
        value = trial

        norm = np.float32(0)
        for i in range(length):
            step[i] = np.float32(stride) * direction[i]
            change[i] += gradient[i]
            norm += change[i] * change[i] * preconditioner[i]
        curvatures[slot] = _dot(step, change)
        if curvatures[slot] > _LEAST_CURVATURE:
            scale = curvatures[slot] / norm
            stored += 1
        else:
            stored = 0
    return _dot(gradient, gradient) ** 0.5, value, stored, scale
