"""What strategies are made from: one fit routine, losses and linear algebra."""

from okantk.training.fit import Objective
from okantk.training.linear import leading_modes, least_squares, rms
from okantk.training.losses import PhysicsLoss, data_loss, relative_weights
from okantk.training.scaling import encode_all, fit_encoder, load_encoder, measure_pressure
from okantk.training.session import Session

__all__ = [
    "Objective",
    "PhysicsLoss",
    "Session",
    "data_loss",
    "encode_all",
    "fit_encoder",
    "leading_modes",
    "least_squares",
    "load_encoder",
    "measure_pressure",
    "relative_weights",
    "rms",
]
