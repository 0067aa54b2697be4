"""The branch-and-trunk operator: a DeepONet or a DeepOKAN, by the networks that it is given."""

import math
from functools import partial
from typing import Any

import numpy as np

from okantk import backend, ops
from okantk.backend import keras
from okantk.config.blueprint import Blueprint
from okantk.interfaces.component import Options, Tensor
from okantk.models.encoder import PressureEncoder
from okantk.models.operator import Operator, Runner, constant, scaled_radius
from okantk.models.skip import SkipPath
from okantk.models.trunk import TrunkFunctions

_SPANS = (4, 5, 8)  # Cubic splines in one interval, in two, and in five.


class Layout(Options):
    """The sizes and parts that a strategy settles on, once it has seen the data."""

    pressure_modes: int | None
    trunk_modes: int
    width: int
    skip_degree: int | None = None
    softplus: bool = False
    fixed_trunk: bool = False
    pressure_blocks: tuple[int, int] | None = None
    direct_skip: bool = False
    """Whether the skip path's terms have rows of their own in the core, after the branch's."""


@keras.saving.register_keras_serializable("okantk")
class DeepOperator(Operator):
    """R/R0 − 1 = Σ_k branch_k(p) T_k(t, R0), with T_k = Σ_jm core[k, j, m] radial_j mode_m.

    The sums run over k, then j, then m, so T itself is never formed. In two-step training the
    core holds the transform that makes T orthonormal.
    """

    def __init__(self, blueprint: Blueprint, layout: Layout | dict, **kwargs: Any) -> None:
        super().__init__(blueprint, **kwargs)
        self.layout = layout = Layout.model_validate(layout)
        architecture = blueprint.architecture
        if architecture.branch is None or architecture.trunk is None:
            raise ValueError("A DeepOperator needs a branch and a trunk.")
        self.encoder = PressureEncoder(blueprint, layout.pressure_modes, layout.pressure_blocks)
        self.state_size = 3 if architecture.window else int(not architecture.trunk.sees_radius)
        inputs, self.skip = self.encoder.size + self.state_size, None
        if layout.skip_degree is not None:
            self.skip = SkipPath(inputs, layout.width, layout.skip_degree, layout.direct_skip)
            inputs += 0 if architecture.window else self.skip.leading
        self.branch = architecture.branch.build((inputs,), layout.width)
        self.trunk = TrunkFunctions(architecture.trunk, blueprint.domain, layout.trunk_modes)
        self.trunk.trainable = not layout.fixed_trunk
        learns_core = self.trunk.radial_size > 1 and not layout.fixed_trunk
        functions = layout.width + (self.skip.size if self.skip and layout.direct_skip else 0)
        self.core = self.add_weight(
            name="core",
            shape=(functions, self.trunk.radial_size * layout.trunk_modes),
            initializer="zeros",
            trainable=learns_core,
        )
        self.coefficient_scale = constant(self, "coefficient_scale", (layout.width,), 1.0)

    def encode(self, pressure: Tensor) -> Tensor:
        return self.encoder(pressure)

    def unseen(self, pressure: np.ndarray) -> np.ndarray:
        whole = np.linalg.norm(pressure - self.blueprint.ambient_pressure, axis=1)
        seen = np.linalg.norm(self.encode(pressure) * self.encoder.scale, axis=1)
        return np.sqrt(np.maximum(1 - (seen / np.maximum(whole, 1e-30)) ** 2, 0))

    def features(self, pressure: Tensor, initial_radius: Tensor) -> Tensor:
        if not self.state_size:
            return self.encode(pressure)
        position = scaled_radius(initial_radius, self.blueprint.domain.initial_radius)
        return ops.concatenate([self.encode(pressure), position[:, None]], -1)

    def branch_inputs(self, features: Tensor) -> Tensor:
        """Return what the branch network sees."""
        if self.skip is None or self.blueprint.architecture.window:
            return 0.5 * features
        # The skip path has taken the part that varies quickly with the features. Scaling them
        # down leads the network to the smooth coordinates, and it generalises better.
        damping = np.repeat([0.1, 1.0], [self.encoder.size, self.state_size]).astype(
            self.compute_dtype
        )
        return ops.concatenate([features * damping, self.skip.coordinates(features)], -1)

    def remainder(self, branch_inputs: Tensor) -> Tensor:
        """Return the branch network's share of the coefficients, `(m, width)`."""
        return self.branch(branch_inputs) * self.coefficient_scale

    def coefficients(self, features: Tensor) -> Tensor:
        """Return the weights of the trunk's functions, one for each row of the core."""
        learned = self.remainder(self.branch_inputs(features))
        return learned if self.skip is None else self.join(learned, self.skip(features))

    def join(self, learned: Tensor, skipped: Tensor) -> Tensor:
        """Return the coefficients, from the outputs of the branch and of the skip path."""
        if self.layout.direct_skip:
            return ops.concatenate([learned, skipped], -1)
        return learned + skipped

    def deviation(self, features: Tensor, initial_radius: Tensor) -> Tensor:
        return self.decode(self.coefficients(features), initial_radius)

    def deviation_on_grid(self, features: Tensor, radii: Tensor) -> Tensor:
        return self.decode_on_grid(self.coefficients(features), radii, self.trunk.modes(radii))

    def decode(
        self, coefficients: Tensor, radius: Tensor, time: np.ndarray | None = None
    ) -> Tensor:
        """Return R/R0 − 1 for `(m,)` radii, on the trained times or on others."""
        weights = ops.sum(
            self.mode_weights(coefficients) * self.trunk.radial(radius)[:, :, None], 1
        )
        if not self.trunk.joint:
            return self._finish(ops.matmul(weights, ops.transpose(self.trunk.modes(radius, time))))

        def one_row(row: Tensor) -> Tensor:
            return ops.sum(self.trunk.modes(row[:1], time) * row[1:], -1)

        return self._finish(ops.map(one_row, ops.concatenate([radius[:, None], weights], -1)))

    def decode_on_grid(self, coefficients: Tensor, radii: Tensor, modes: Tensor) -> Tensor:
        """Return R/R0 − 1, `(m, k, n)`, given `self.trunk.modes(radii)`."""
        weights = self.mode_weights(coefficients)
        if not self.trunk.joint:
            weights = ops.einsum("kj,mjq->mkq", self.trunk.radial(radii), weights)
        flat = ops.matmul(ops.reshape(weights, (-1, self.trunk.size)), ops.transpose(modes))
        return self._finish(ops.reshape(flat, (-1, radii.shape[0], self.blueprint.domain.points)))

    def runner(self, width: int) -> Runner:
        modes = self._programs.of(self._modes)
        if not self.trunk.joint:
            program = self._programs.of(self._radius_by_span)
            return self._padding(program, width, modes(np.ones(1, "float32")))

        def by_radius(pressure: np.ndarray, rest: np.ndarray) -> np.ndarray:
            """A joint trunk is dear, so it is evaluated once for each distinct radius."""
            result, program = np.empty(pressure.shape, "float32"), self._programs.of(self._at_one)
            for value in np.unique(rest):
                rows, at_value = rest == value, modes(np.array([value], "float32"))
                result[rows] = self._padding(program, width, at_value)(pressure[rows], rest[rows])
            return result

        return by_radius

    def _modes(self, radii: Tensor) -> Tensor:
        return ops.transpose(self.trunk.modes(radii))

    def _at_one(self, pressure: Tensor, rest: Tensor, modes: Tensor) -> Tensor:
        weights = self.mode_weights(self.coefficients(self.features(pressure, rest)))[:, 0]
        return rest[:, None] * (1 + self._finish(ops.matmul(weights, modes)))

    def _radius_by_span(self, pressure: Tensor, rest: Tensor, modes: Tensor) -> Tensor:
        """Most of the cost is in the core, and radii that lie close together use few splines."""
        count, size = self.trunk.radial_size, self.trunk.size
        if count == 1:
            return self._at_one(pressure, rest, modes)
        coefficients = self.coefficients(self.features(pressure, rest)) * self.output_scale
        radial = self.trunk.radial(rest)
        used = ops.cast(ops.any(radial != 0, axis=0), "int32")
        first = ops.argmax(used)
        needed = count - ops.argmax(used[::-1]) - first

        def weights(span: int) -> Tensor:
            start, whole = ops.minimum(first, count - span), ops.convert_to_tensor(self.core)
            mixed = ops.matmul(coefficients, backend.columns(whole, start * size, span * size))
            active = backend.columns(radial, start, span)
            return sum(
                mixed[:, j * size : (j + 1) * size] * active[:, j, None] for j in range(span)
            )

        spans = [*(span for span in _SPANS if span < count), count]
        choice = ops.sum(ops.cast(needed > ops.convert_to_tensor(spans, "int32"), "int32"))
        found = ops.switch(choice, [partial(weights, span) for span in spans])
        return rest[:, None] * (1 + self._finish(ops.matmul(found, modes)))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "layout": self.layout.model_dump()}

    def mode_weights(self, coefficients: Tensor) -> Tensor:
        """Return the weight of each product radial_j·mode_m, `(rows, j, m)`."""
        shape = (-1, self.trunk.radial_size, self.trunk.size)
        return ops.reshape(ops.matmul(coefficients * self.output_scale, self.core), shape)

    def _finish(self, output: Tensor) -> Tensor:
        if not self.layout.softplus:
            return output
        return ops.softplus(output + math.log(math.e - 1)) - 1  # Shifted, so that 0 is R = R0.
