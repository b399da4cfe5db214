"""The definition of what the integer decoder does about lost frames.

The network goes on with the last codes, and its output is blended with the last pitch period, the more so the
more voiced the sound was. In a long gap the network is given silence, and the output fades.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lrac_deploy.graph.ir import ABSENT, Codec
from lrac_deploy.quantize.integer import ONE
from lrac_deploy.quantize.interpreter import Stream, multiply_q15

MAX_LAG_FRAMES = 24  # With the held frames, it must fit the 32 losses that the C remembers.


@dataclass(frozen=True)
class Concealment:
    """Lengths are in samples. The rest is in Q15, with the blends and fades as changes per sample."""

    lag_frames: int  # From a frame's codes going in to their being heard.
    shortest_period: int
    longest_period: int
    window: int
    window_stride: int  # Comparing fewer samples keeps a lost frame about as cheap as any other.
    blend_in: int
    blend_out: int
    fade_in: int
    fade_out: int
    held_frames: int = 5  # A gap of more is a long one.
    voicing_bonus: int = round(0.15 * ONE)
    max_voicing: int = round(0.97 * ONE)

    @classmethod
    def of(cls, codec: Codec) -> "Concealment":
        def samples(milliseconds: float) -> int:
            return round(milliseconds * codec.sample_rate / 1000)

        def step(milliseconds: float) -> int:
            return ONE // samples(milliseconds) + 1

        lag = codec.delay_samples // codec.frame_samples - codec.encoder.output.delay
        return cls(
            lag_frames=min(lag, MAX_LAG_FRAMES),
            shortest_period=samples(5),  # A higher voice repeats two periods.
            longest_period=samples(16),
            window=samples(8),
            window_stride=samples(1 / 6),
            blend_in=step(0.7),
            blend_out=step(4),
            fade_in=step(10),
            fade_out=step(60),
        )

    @property
    def past_samples(self) -> int:
        return self.longest_period + self.window

    def is_long_gap(self, losses: int) -> bool:
        return not ~losses & (2 << self.held_frames) - 1


def silence_codes(codec: Codec) -> np.ndarray:
    """What the encoder settles on when it hears nothing."""
    memory = sum(op.history / op.input.steps for op in codec.encoder.ops)
    frames = codec.encoder.startup_frames + int(memory) + 2
    return Stream(codec.encoder)(np.zeros((frames * codec.frame_samples, 1), np.int16))[-1]


class Concealer:
    """The integer decoder. Bit `n` of `losses` is set if the frame `n` frames ago was lost."""

    def __init__(self, codec: Codec) -> None:
        self.codec, self.rules, self.network = codec, Concealment.of(codec), Stream(codec.decoder)
        self.silence = silence_codes(codec)
        self.held: np.ndarray | None = None
        self.losses, self.voicing, self.blend, self.gain = 0, 0, 0, ONE
        self.period = self.rules.longest_period
        self.past = np.zeros(self.rules.past_samples, np.int32)

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """`codes` is `[frames, stages]`; a frame whose first code is absent was lost."""
        codes, heard = codes.copy(), []
        for frame in codes:
            frame[:] = self._hold(frame)
            heard.append(self.losses >> self.rules.lag_frames)
        pcm = self.network(codes).reshape(len(codes), self.codec.frame_samples).astype(np.int16)
        for frame, losses in zip(pcm, heard, strict=True):
            frame[:] = self._conceal(frame, losses)
        return pcm.ravel()

    def _hold(self, codes: np.ndarray) -> np.ndarray:
        lost = bool(codes[0] == ABSENT)
        self.losses = (self.losses << 1 | lost) % 2**32
        if lost and self.held is None:
            self.losses, self.gain = 2**32 - 1, 0
        if self.held is None or not lost or self.rules.is_long_gap(self.losses):
            self.held = self.silence if lost else codes.copy()
        return self.held

    def _find_pitch(self) -> None:
        """The shortest of the periods at which the last samples differ least from earlier ones."""
        rules = self.rules
        by_period = sliding_window_view(self.past, rules.window)[::-1, :: rules.window_stride]
        differences = np.abs(by_period - by_period[0]).sum(axis=1)
        self.period = rules.shortest_period + int(differences[rules.shortest_period :].argmin())
        total = int(np.abs(by_period[[0, self.period]]).sum())
        likeness = (total - int(differences[self.period])) // (total // 256 + 1) * 128
        self.voicing = min(likeness + rules.voicing_bonus, rules.max_voicing)

    def _conceal(self, decoded: np.ndarray, heard: int) -> np.ndarray:
        rules, lost = self.rules, heard & 1
        if heard & 3 == 1:
            self._find_pitch()
        gain_step = -rules.fade_out if rules.is_long_gap(heard) else 0 if lost else rules.fade_in
        ramp = np.arange(1, len(decoded) + 1)
        blend = np.clip(self.blend + (rules.blend_in if lost else -rules.blend_out) * ramp, 0, self.voicing)
        gain = np.clip(self.gain + gain_step * ramp, 0, ONE)
        self.blend, self.gain = int(blend[-1]), int(gain[-1])

        samples = np.concatenate([self.past, decoded])
        frame, earlier = samples[rules.past_samples :], samples[rules.past_samples - self.period :]
        for start in range(0, len(frame), self.period):  # Each period repeats the one before it.
            part = slice(start, min(start + self.period, len(frame)))
            blended = frame[part] + multiply_q15(earlier[part] - frame[part], blend[part])
            frame[part] = multiply_q15(blended, gain[part])
        self.past = samples[-rules.past_samples :]
        return frame
