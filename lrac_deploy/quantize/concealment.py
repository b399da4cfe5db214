"""The definition of what the integer decoder does about lost frames."""

import numpy as np

from lrac_deploy.graph.ir import ABSENT, Codec
from lrac_deploy.quantize.integer import ONE
from lrac_deploy.quantize.interpreter import Stream, multiply_q15

HELD_FRAMES = 3  # Lost in a row before the fade begins.
FADE_OUT_FRAMES = 5


class Concealer:
    """A lost frame repeats the last codes. A long gap fades out, and the next good frame fades back in."""

    def __init__(self, codec: Codec) -> None:
        self.frame_samples = codec.frame_samples
        self.held = np.array([0] + [ABSENT] * (codec.stages - 1))
        self.received = False
        self.lost = 0
        self.gain = ONE

    def decode(self, stream: Stream, codes: np.ndarray) -> np.ndarray:
        """`codes` is `[frames, stages]`; a frame whose first code is absent was lost."""
        codes, gains = codes.copy(), np.empty((len(codes), self.frame_samples), np.int32)
        for frame, frame_gains in zip(codes, gains, strict=True):
            if frame[0] == ABSENT:
                frame[:], self.lost = self.held, self.lost + 1
                self.gain *= self.received  # There is nothing to repeat yet.
            else:
                self.held, self.lost, self.received = frame, 0, True
            frame_gains[:] = np.clip(self.gain + self._step() * np.arange(1, self.frame_samples + 1), 0, ONE)
            self.gain = int(frame_gains[-1])
        return multiply_q15(stream(codes)[:, 0], gains.ravel()).astype(np.int16)

    def _step(self) -> int:
        """The change of gain at each sample."""
        if self.lost > HELD_FRAMES:
            return -(ONE // (FADE_OUT_FRAMES * self.frame_samples) + 1)
        return 0 if self.lost else ONE // self.frame_samples + 1
