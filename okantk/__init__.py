"""Neural operators for bubble dynamics: a pressure waveform in, the radius over time out.

Names load on first use, so that importing okantk does not import TensorFlow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from okantk.errors import (
    ConfigError,
    OkantkError,
    OutOfRangeError,
    PluginError,
    SimulationError,
    TrainingError,
)
from okantk.interfaces.basis import Basis
from okantk.interfaces.component import Options, Tensor
from okantk.interfaces.equation import Equation, Scales, State
from okantk.interfaces.network import Network
from okantk.physics.drives import Drive, Sampled, Sine
