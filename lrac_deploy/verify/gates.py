"""The limits that `verify` holds a bundle to. Each is also an option of the command."""

from dataclasses import dataclass, field
from typing import Any


def _gate(default: float | None, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass(frozen=True)
class Gates:
    max_mflops: float | None = _gate(None, "whole codec; by default the track's limit")
    max_receive_mflops: float | None = _gate(None, "decoder; by default the track's limit")
    max_latency_ms: float | None = _gate(None, "by default the track's limit")
    clock_mhz: float | None = _gate(None, "a microcontroller's, for real time; by default the profile's")
    max_pesq_loss: float = _gate(0.05, "mean, against the float model")
    max_mos_loss: float = _gate(0.1, "mean UTMOS and DNSMOS, against the float model")
    min_code_agreement: float = _gate(0.8, "share of codes that equal the float model's")
    max_gain_db: float = _gate(0.5, "level, against the float model")
