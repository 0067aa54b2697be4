"""The branch-and-trunk operator: a DeepONet or a DeepOKAN, by the networks that it is given."""

import math
from typing import Any

import numpy as np

from okantk import ops
from okantk.backend import keras
from okantk.config.blueprint import Blueprint
from okantk.interfaces.component import Options, Tensor
from okantk.models.encoder import PressureEncoder
from okantk.models.operator import Operator, constant
from okantk.models.skip import SkipPath
from okantk.models.trunk import TrunkFunctions

_NARROW = 8


class Layout(Options):
    """The sizes and parts that a strategy settles on, once it has seen the data."""

    pressure_modes: int | None
    trunk_modes: int
    width: int
    skip_degree: int | None = None
    softplus: bool = False
    fixed_trunk: bool = False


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
        self.encoder = PressureEncoder(blueprint, layout.pressure_modes)
        self.state_size = 3 if architecture.window else 0
        inputs, self.skip = self.encoder.size + self.state_size, None
        if layout.skip_degree is not None:
            self.skip = SkipPath(inputs, layout.width, layout.skip_degree)
            inputs += 0 if self.state_size else self.skip.leading
        self.branch = architecture.branch.build((inputs,), layout.width)
        self.trunk = TrunkFunctions(architecture.trunk, blueprint.domain, layout.trunk_modes)
        self.trunk.trainable = not layout.fixed_trunk
        learns_core = self.trunk.radial_size > 1 and not layout.fixed_trunk
        self.core = self.add_weight(
            name="core",
            shape=(layout.width, self.trunk.radial_size * layout.trunk_modes),
            initializer="zeros",
            trainable=learns_core,
        )
        self.coefficient_scale = constant(self, "coefficient_scale", (layout.width,), 1.0)

    def encode(self, pressure: Tensor) -> Tensor:
        return self.encoder(pressure)

    def branch_inputs(self, features: Tensor) -> Tensor:
        """Return what the branch network sees."""
        if self.skip is None or self.state_size:
            return 0.5 * features
        # The skip path has taken the part that varies quickly with the features. Scaling them
        # down leads the network to the smooth coordinates, and it generalises better.
        return ops.concatenate([0.1 * features, self.skip.coordinates(features)], -1)

    def remainder(self, branch_inputs: Tensor) -> Tensor:
        """Return the branch network's share of the coefficients, `(m, width)`."""
        return self.branch(branch_inputs) * self.coefficient_scale

    def coefficients(self, features: Tensor) -> Tensor:
        """Return the weights of the trunk's functions, `(m, width)`."""
        learned = self.remainder(self.branch_inputs(features))
        return learned if self.skip is None else learned + self.skip(features)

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

    def radius(self, pressure: np.ndarray, initial_radius: np.ndarray) -> np.ndarray:
        if not self.trunk.joint:
            return super().radius(pressure, initial_radius)
        # A joint trunk is dear, so it is evaluated once for each distinct radius.
        result = np.empty(pressure.shape, "float32")
        for value in np.unique(initial_radius):
            rows, radii = initial_radius == value, ops.convert_to_tensor([value], "float32")
            deviation = self.deviation_on_grid(self.encode(pressure[rows]), radii)
            result[rows] = value * (1 + np.asarray(deviation)[:, 0])
        return result

    def _radius(self, pressure: Tensor, initial_radius: Tensor) -> Tensor:
        count, size = self.trunk.radial_size, self.trunk.size
        if count <= _NARROW:
            return super()._radius(pressure, initial_radius)
        # Most of the cost is in the core, and radii that lie close together use few of its splines.
        coefficients = self.coefficients(self.encode(pressure)) * self.output_scale
        radial = self.trunk.radial(initial_radius)
        used = ops.cast(ops.any(radial != 0, axis=0), "int32")
        first = ops.minimum(ops.argmax(used), count - _NARROW)

        def weights(first: Tensor, span: int) -> Tensor:
            whole = ops.convert_to_tensor(self.core)
            core = ops.slice(whole, (0 * first, first * size), (self.layout.width, span * size))
            mixed = ops.reshape(ops.matmul(coefficients, core), (-1, span, size))
            active = ops.slice(radial, (0 * first, first), (radial.shape[0], span))
            return ops.sum(mixed * active[:, :, None], 1)

        fits = ops.sum(ops.slice(used, (first,), (_NARROW,))) == ops.sum(used)
        found = ops.cond(fits, lambda: weights(first, _NARROW), lambda: weights(0, count))
        output = ops.matmul(found, ops.transpose(self.trunk.modes(initial_radius)))
        return initial_radius[:, None] * (1 + self._finish(output))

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
