"""Test vectors: an input, with the codes and the output that every build must give for it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lrac_deploy.audio import at_level, to_float, to_pcm
from lrac_deploy.backends.base import Backend
from lrac_deploy.graph.ir import ABSENT
from lrac_deploy.model.config import CodecConfig
from lrac_deploy.quantize.signals import calibration_clips

FRAMES = 150  # Over twice the baselines' receptive fields.


@dataclass(frozen=True)
class Vectors:
    """Each is int16, and is stored as raw little-endian values."""

    input: np.ndarray
    codes: (
        np.ndarray
    )  # The encoder's, at the highest rate: [frames, all stages], with -1 for a stage not sent.
    received: np.ndarray  # The same after a channel that changes the rate and loses frames.
    output: np.ndarray  # The decoder's, for what was received.

    @classmethod
    def of(cls, backend: Backend, config: CodecConfig) -> "Vectors":
        """Speech that grows from a whisper to clipping, then full-scale noise, then silence."""
        length = FRAMES * config.frame_samples
        speech = np.resize(
            calibration_clips(None, config.sampling_rate)[0][config.sampling_rate // 4 :], length
        )
        samples = at_level(speech, -26) * np.geomspace(0.1, 40, length)
        samples[-length // 8 :] = np.random.default_rng(0).choice([-1, 1], -(-length // 8))
        samples[-length // 16 :] = 0
        pcm = to_pcm(samples)
        codes = backend.all_stages(backend.encoder(config.stages_at(None))(to_float(pcm)))
        sent = np.resize(list(config.rates.values()), FRAMES)
        sent[[20, 40, 41, *range(60, 72)]] = 0
        received = np.where(np.arange(config.stages) < sent[:, None], codes, ABSENT)
        return cls(
            pcm, codes.astype(np.int16), received.astype(np.int16), to_pcm(backend.decoder()(received))
        )

    def differences(self, backend: Backend) -> str | None:
        """Where another back end first departs from these, if it does."""
        stages = int((self.codes[0] != ABSENT).sum())
        results = (
            ("codes", self.codes, backend.all_stages(backend.encoder(stages)(to_float(self.input)))),
            ("samples", self.output, to_pcm(backend.decoder()(self.received))),
        )
        for name, wanted, got in results:
            if got.shape != wanted.shape:
                return f"{got.size} {name} in place of {wanted.size}"
            if (wrong := (got != wanted).reshape(FRAMES, -1).any(axis=1)).any():
                return f"the {name} differ from frame {wrong.argmax()}"
        return None

    def write(self, folder: Path) -> None:
        folder.mkdir()
        for name, values in vars(self).items():
            (folder / f"{name}.i16").write_bytes(values.astype("<i2").tobytes())
