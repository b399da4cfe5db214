"""What calibration decides. The C, the ONNX and the TFLite are all derived from it."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import safetensors.numpy

from lrac_deploy.errors import InputError


def dither(copies: int) -> np.ndarray:
    """Offsets, in steps, such that the mean of a value's rounded copies has steps `copies` times finer."""
    return (np.arange(copies, dtype=np.float32) + 0.5) / copies - 0.5


@dataclass(frozen=True)
class RoundedConv:
    weight: np.ndarray  # int8 within +-127, [outputs, taps, inputs]
    scale: np.ndarray  # float32 [outputs]: the worth of one step of each output's weights
    bias: np.ndarray  # float32 [outputs], corrected for the rounding

    @property
    def real_weight(self) -> np.ndarray:
        return self.weight * self.scale[:, None, None]


@dataclass(frozen=True)
class Quantization:
    """Keyed by the names in the deployed graph. A value is its integer, times its scale, times its gain.

    Gains give each channel a range of its own. The convolutions' weights and biases already allow for them,
    and the PCM, the search's input and the lookup's output have none, so only an ELU must: it gives
    `elu(x * gain) / gain`.
    """

    convs: dict[str, RoundedConv]
    scales: dict[str, float]
    gains: dict[str, np.ndarray] = field(default_factory=dict)  # [channels], at most 1; 1 where absent
    activation_bits: int = 16

    @property
    def precision(self) -> str:
        return f"w8a{self.activation_bits}"

    @property
    def activation_type(self) -> np.dtype:
        return np.dtype(f"int{self.activation_bits}")

    def save(self, path: Path) -> None:
        tensors = {f"scales/{name}": np.array([scale], np.float64) for name, scale in self.scales.items()}
        tensors |= {f"gains/{name}": gain for name, gain in self.gains.items()}
        tensors["activation/bits"] = np.array([self.activation_bits])
        for name, conv in self.convs.items():
            tensors |= {f"{part}/{name}": np.ascontiguousarray(value) for part, value in vars(conv).items()}
        path.write_bytes(safetensors.numpy.save(tensors))

    @classmethod
    def read(cls, path: Path) -> "Quantization":
        groups: dict[str, dict[str, np.ndarray]] = {}
        try:
            for key, value in safetensors.numpy.load(path.read_bytes()).items():
                group, name = key.split("/")
                groups.setdefault(group, {})[name] = value
            convs = {
                name: RoundedConv(weight, groups["scale"][name], groups["bias"][name])
                for name, weight in groups["weight"].items()
            }
            scales = {name: float(scale[0]) for name, scale in groups["scales"].items()}
            return cls(convs, scales, groups.get("gains", {}), int(groups["activation"]["bits"][0]))
        except (safetensors.SafetensorError, KeyError, ValueError) as error:
            raise InputError(f"{path} is damaged") from error
