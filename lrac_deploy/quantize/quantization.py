"""What calibration decides. The C, the ONNX and the TFLite are all derived from it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from lrac_deploy.errors import InputError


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
    """Keyed by the names in the deployed graph. A tensor's value is its integer times its scale."""

    convs: dict[str, RoundedConv]
    scales: dict[str, float]

    def save(self, path: Path) -> None:
        tensors = {f"scales/{name}": np.array([scale], np.float64) for name, scale in self.scales.items()}
        for name, conv in self.convs.items():
            tensors |= {f"{field}/{name}": np.ascontiguousarray(value) for field, value in vars(conv).items()}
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
            return cls(convs, {name: float(scale[0]) for name, scale in groups["scales"].items()})
        except (safetensors.SafetensorError, KeyError, ValueError) as error:
            raise InputError(f"{path} is damaged") from error
