"""The two-layer LSTM with mean pooling on a processor, forwards and backwards. It needs no torch.

Nothing is padded. Sessions that begin alike share their first steps, so they are laid out as a tree, in which each
step is taken once for each distinct beginning. A level of the tree is one matrix product for each layer.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from conro.sessionizer.profiles.tokens import Activities

#: Sessions that are scored together. More would fall out of the processor's cache.
CHUNK = 512
_ONE, _HALF = np.float32(1), np.float32(0.5)
#: A least-squares fit of tanh(x) / x as a ratio of polynomials in x², up to _FLAT. Unlike libm's, it vectorises.
_ABOVE = tuple(map(np.float32, [1, 0.134125158, 0.00353316302, 2.12371088e-05, 1.42504802e-08]))
_BELOW = tuple(map(np.float32, [1, 0.467458396, 0.026019451, 0.000334746356, 8.1373317e-07]))
_FLAT = np.float32(8.5)
_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "nnan", "nsz"})


class Layers(NamedTuple):
    """The weights, each with its four gates side by side: i, f, g and o."""

    from_token: Any  # [token, 4d], with the lower layer's bias
    lower: Any  # [d, 4d]
    from_lower: Any  # [d, 4d]
    upper: Any  # [d, 4d]
    upper_bias: Any  # [1, 4d]

    @classmethod
    def of(cls, weights: Mapping[str, Any], vectors: Any) -> "Layers":
        """From arrays or tensors, named as torch's LSTM names them."""
        w = {name.removeprefix("lstm."): value for name, value in weights.items()}
        from_token = vectors @ w["weight_ih_l0"].T + w["bias_ih_l0"] + w["bias_hh_l0"]
        bias = (w["bias_ih_l1"] + w["bias_hh_l1"])[None]
        return cls(from_token, w["weight_hh_l0"].T, w["weight_ih_l1"].T, w["weight_hh_l1"].T, bias)

    def dense(self) -> "Layers":
        return Layers(*(np.ascontiguousarray(part, np.float32) for part in self))


class Tree(NamedTuple):
    token: np.ndarray  # [node]
    parent: np.ndarray  # [node]: its place in the level before
    levels: np.ndarray  # where each level's nodes begin
    going: np.ndarray  # [level]: how many sessions reach it. They are the first, since the longest come first.
    leaf: np.ndarray  # [session]: its last node's place in its level


class Trace(NamedTuple):
    """What the forward pass leaves for the backward one, [layer, node, ...]."""

    inputs: tuple[np.ndarray, np.ndarray]  # d wide for the lower layer, 2d for the upper
    gates: np.ndarray
    before: np.ndarray  # the cell, as the step found it
    squashed: np.ndarray  # tanh of the cell, as the step left it

    @classmethod
    def blank(cls, nodes: int, d: int) -> "Trace":
        lower, upper = (np.empty((nodes, width), np.float32) for width in (d, 2 * d))
        return cls((lower, upper), *(np.empty((2, nodes, width), np.float32) for width in (4 * d, d, d)))


def longest_first(sessions: Activities, rows: np.ndarray) -> np.ndarray:
    return np.argsort(sessions.bounds[rows] - sessions.bounds[rows + 1], kind="stable")


def encode(layers: Layers, sessions: Activities, rows: np.ndarray) -> np.ndarray:
    """z for the given sessions, [row, d]."""
    layers, d = layers.dense(), len(layers.lower)
    z, trace = np.empty((len(rows), d), np.float32), Trace.blank(CHUNK, d)
    for places in np.array_split(longest_first(sessions, rows), len(rows) // CHUNK + 1):
        z[places] = forward(layers, grow(sessions.tokens, sessions.bounds, rows[places]), trace, False)
    return z


@_kernel
def grow(tokens: np.ndarray, bounds: np.ndarray, rows: np.ndarray) -> Tree:
    """The tree of the given sessions, which come longest first."""
    lengths = bounds[rows + 1] - bounds[rows]
    depth = lengths[0] if len(rows) else 0
    token, parent = np.empty(lengths.sum(), np.int64), np.empty(lengths.sum(), np.int64)
    levels, going, leaf = np.zeros(depth + 1, np.int64), np.zeros(depth + 1, np.int64), np.zeros(len(rows), np.int64)
    eldest, sibling, count = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64), len(rows)
    for level in range(depth):
        while lengths[count - 1] <= level:
            count -= 1
        eldest[: going[level - 1] if level else 1], first, width = -1, levels[level], 0
        for s in range(count):
            word, child = tokens[bounds[rows[s]] + level], eldest[leaf[s]]
            while child >= 0 and token[first + child] != word:
                child = sibling[child]
            if child < 0:
                child, width = width, width + 1
                token[first + child], parent[first + child] = word, leaf[s]
                sibling[child], eldest[leaf[s]] = eldest[leaf[s]], child
            leaf[s] = child
        going[level], levels[level + 1] = count, first + width
    return Tree(token[: levels[-1]], parent[: levels[-1]], levels, going, leaf)


@_kernel
def forward(layers: Layers, tree: Tree, trace: Trace, keep: bool) -> np.ndarray:
    """z for each session. Unless `keep`, each level writes over the last one's trace."""
    d, sessions = len(layers.lower), len(tree.leaf)
    weights = layers.lower, np.concatenate((layers.from_lower, layers.upper))
    z, cells = np.empty((sessions, d), np.float32), np.zeros((2, sessions, d), np.float32)
    hidden, sums = np.zeros((2, sessions, d), np.float32), np.zeros((2, sessions, d), np.float32)
    halved = np.full(4 * d, _HALF)  # sigmoid(x) = (tanh(x / 2) + 1) / 2, so one tanh serves all four gates
    halved[2 * d : 3 * d] = 1
    for level in range(len(tree.levels) - 1):
        first, width = tree.levels[level], tree.levels[level + 1] - tree.levels[level]
        at, parent = first * keep, tree.parent[first : first + width]
        for layer in range(2):
            x, gates = trace.inputs[layer][at : at + width], trace.gates[layer, at : at + width]
            before, squashed = trace.before[layer, at : at + width], trace.squashed[layer, at : at + width]
            for n in range(width):
                _copy(hidden[layer, parent[n]], x[n, layer * d :])
                _copy(cells[layer, parent[n]], before[n])
                if layer:
                    _copy(hidden[0, n], x[n, :d])
            _product(x, weights[layer], gates)
            for n in range(width):
                g, bias = gates[n], layers.upper_bias[0] if layer else layers.from_token[tree.token[first + n]]
                for k in range(4 * d):
                    g[k] = _tanh((g[k] + bias[k]) * halved[k]) * halved[k] + (_ONE - halved[k])
                enter, forget, value, old, cell = g[:d], g[d:], g[2 * d :], before[n], cells[layer, n]
                for k in range(d):
                    cell[k] = forget[k] * old[k] + enter[k] * value[k]
            flat, new = squashed.reshape(-1), cells[layer].reshape(-1)
            for k in range(width * d):
                flat[k] = _tanh(new[k])
            for n in range(width):
                h, leave, shown = hidden[layer, n], gates[n, 3 * d :], squashed[n]
                for k in range(d):
                    h[k] = leave[k] * shown[k]
        for n in range(width):
            total, earlier, h = sums[level % 2, n], sums[1 - level % 2, parent[n]], hidden[1, n]
            for k in range(d):
                total[k] = earlier[k] + h[k]
        for s in range(tree.going[level + 1], tree.going[level]):
            for k in range(d):
                z[s, k] = sums[level % 2, tree.leaf[s], k] / (level + 1)
    return z


@_kernel
def backward(layers: Layers, tree: Tree, trace: Trace, dz: np.ndarray) -> Layers:
    """The gradient of each weight, given that of z. The trace's gates become their own gradients."""
    d, sessions = len(layers.lower), len(tree.leaf)
    weights = layers.lower.T.copy(), np.concatenate((layers.from_lower, layers.upper)).T.copy()
    dx = np.empty((sessions, d), np.float32), np.empty((sessions, 2 * d), np.float32)
    by_token, by_bias = np.zeros_like(layers.from_token), np.zeros_like(layers.upper_bias)
    flows = np.zeros((2, 5, sessions, d), np.float32)  # into this level and the one before: h⁰, h¹, c⁰, c¹ and Σh¹
    for level in range(len(tree.levels) - 2, -1, -1):
        first, width = tree.levels[level], tree.levels[level + 1] - tree.levels[level]
        here, above, parent = flows[level % 2], flows[1 - level % 2], tree.parent[first : first + width]
        for flow in range(5):
            above[flow, : tree.going[max(level - 1, 0)]].reshape(-1).fill(0)
        for s in range(tree.going[level + 1], tree.going[level]):
            for k in range(d):
                here[4, tree.leaf[s], k] += dz[s, k] / (level + 1)
        for n in range(width):
            _add(here[4, n], here[1, n])
            _add(here[4, n], above[4, parent[n]])
        for layer in (1, 0):
            gates = trace.gates[layer, first : first + width]
            for n in range(width):
                step = gates[n], trace.before[layer, first + n], trace.squashed[layer, first + n]
                _cell_backward(*step, here[layer, n], here[2 + layer, n])
                _add(here[2 + layer, n], above[2 + layer, parent[n]])
                _add(gates[n], by_bias[0] if layer else by_token[tree.token[first + n]])
            _product(gates, weights[layer], dx[layer][:width])
            for n in range(width):
                _add(dx[layer][n, layer * d :], above[layer, parent[n]])
                if layer:
                    _add(dx[1][n, :d], here[0, n])
    upper = trace.inputs[1].T @ trace.gates[1]
    return Layers(by_token, trace.inputs[0].T @ trace.gates[0], upper[:d], upper[d:], by_bias)


@_kernel
def _cell_backward(g: np.ndarray, before: np.ndarray, squashed: np.ndarray, dh: np.ndarray, dc: np.ndarray) -> None:
    """`g` becomes the gradient of the gates' inputs, and `dc` that of the cell before. Short loops vectorise."""
    d = len(dh)
    enter, forget, value, leave = g[:d], g[d:], g[2 * d :], g[3 * d :]
    for k in range(d):
        t, o = squashed[k], leave[k]
        dc[k], leave[k] = dc[k] + dh[k] * o * (_ONE - t * t), dh[k] * t * o * (_ONE - o)
    for k in range(d):
        i, v = enter[k], value[k]
        enter[k], value[k] = dc[k] * v * i * (_ONE - i), dc[k] * i * (_ONE - v * v)
    for k in range(d):
        f, c = forget[k], dc[k]
        forget[k], dc[k] = c * before[k] * f * (_ONE - f), c * f


@_kernel
def _product(x: np.ndarray, w: np.ndarray, out: np.ndarray) -> None:
    if len(x) > 8:
        np.dot(x, w, out)
        return
    for n in range(len(x)):  # BLAS would spend longer rearranging w
        row = out[n]
        row.fill(0)
        for j in range(len(w) % 4):
            for k in range(len(row)):
                row[k] += x[n, j] * w[j, k]
        for j in range(len(w) % 4, len(w), 4):
            a, b, c, e = x[n, j], x[n, j + 1], x[n, j + 2], x[n, j + 3]
            wa, wb, wc, we = w[j], w[j + 1], w[j + 2], w[j + 3]
            for k in range(len(row)):
                row[k] += a * wa[k] + b * wb[k] + c * wc[k] + e * we[k]


@_kernel
def _tanh(x: np.float32) -> np.float32:
    x = min(max(x, -_FLAT), _FLAT)
    u, a, b = x * x, _ABOVE, _BELOW
    return (
        x
        * (a[0] + u * (a[1] + u * (a[2] + u * (a[3] + u * a[4]))))
        / (b[0] + u * (b[1] + u * (b[2] + u * (b[3] + u * b[4]))))
    )


@_kernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for k in range(len(source)):
        target[k] = source[k]


@_kernel
def _add(source: np.ndarray, target: np.ndarray) -> None:
    for k in range(len(source)):
        target[k] += source[k]
