"""The operators, as Keras models. Import this before `keras.models.load_model`."""

from okantk.models.deep import DeepOperator, Layout
from okantk.models.encoder import PressureEncoder
from okantk.models.operator import Operator
from okantk.models.skip import SkipPath
from okantk.models.trunk import TrunkFunctions, add_basis_parameters
from okantk.models.waveform import WaveformOperator
from okantk.models.windowed import WindowedOperator

__all__ = [
    "DeepOperator",
    "Layout",
    "Operator",
    "PressureEncoder",
    "SkipPath",
    "TrunkFunctions",
    "WaveformOperator",
    "WindowedOperator",
    "add_basis_parameters",
]
