"""Wideband PESQ under frame loss: the C's concealment against muting the lost frames.

python benchmarks/packet_loss.py BUNDLE AUDIO
"""

import argparse
from pathlib import Path

import numpy as np

from lrac_deploy import Bundle, Decoder, Encoder, read_audio
from lrac_deploy.audio import at_level, find_audio
from lrac_deploy.evaluate.metrics import pesq_score
from lrac_deploy.quantize.concealment import Concealment

BURST_FRAMES = 4
CONDITIONS = [(percent, bursty) for bursty in (False, True) for percent in (2, 5, 10)]


def losses(frames: int, share: float, bursty: bool, rng: np.random.Generator) -> np.ndarray:
    """Independent, or from a two-state chain whose bursts last `BURST_FRAMES` on average."""
    stay, enter = (1 - 1 / BURST_FRAMES, share / (1 - share) / BURST_FRAMES) if bursty else (share, share)
    lost = [rng.random() < share]
    for draw in rng.random(frames - 1):
        lost.append(draw < (stay if lost[-1] else enter))
    return np.array(lost)


def scores(bundle: Bundle, clip: np.ndarray, kbps: float, rng: np.random.Generator) -> list[float]:
    """With no loss; then muted and concealed, for each condition."""
    codec, encoder = bundle.codec, Encoder(bundle, kbps)
    codes = np.concatenate([encoder.encode(clip), encoder.flush()])
    outputs = [whole := Decoder(bundle).decode(codes)]
    for percent, bursty in CONDITIONS:
        lost = losses(len(codes), percent / 100, bursty, rng)
        # Muting is flattered: its decoder still gets every frame, and so is right again at once.
        heard = np.roll(lost, Concealment.of(codec).lag_frames)
        outputs.append(whole * np.repeat(~heard, codec.frame_samples))
        outputs.append(Decoder(bundle).decode(np.where(lost[:, None], -1, codes)))
    return [pesq_score(clip, y[codec.delay_samples :][: len(clip)], codec.sample_rate) for y in outputs]


def joining_excess(bundle: Bundle, clip: np.ndarray, waited: int) -> float:
    """The most by which a decoder that joins midway peaks above one that heard it all, in 10 frames."""
    codes = Encoder(bundle).encode(clip)
    whole, excesses = np.abs(Decoder(bundle).decode(codes)).reshape(len(codes), -1), []
    for start in range(20, len(codes) - 10, 20):
        decoder, frames = Decoder(bundle), slice(start, start + 10)
        decoder.conceal(waited)
        excesses.append(np.abs(decoder.decode(codes[frames])).max() - whole[frames].max())
    return max(excesses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Bundle)
    parser.add_argument("audio", type=Path)
    args = parser.parse_args()
    clips = [
        at_level(read_audio(file, args.bundle.codec.sample_rate), -26) for file in find_audio(args.audio)
    ]
    for waited in 0, 10:
        excess = max(joining_excess(args.bundle, clip, waited) for clip in clips)
        print(f"joining after {waited} lost frames: peaks at worst {excess:.3f} of full scale higher")
    silence = np.zeros(args.bundle.codec.sample_rate // 10)
    start = np.concatenate(
        list(args.bundle.backend("float").resynthesize([silence], args.bundle.codec.stages))
    )
    print(f"the float model's own peak at the start of silence: {np.abs(start).max():.3f}")
    rates = args.bundle.model.config.rates
    for kbps in max(rates), min(rates):
        rng = np.random.default_rng(0)
        clean, *lossy = np.mean([scores(args.bundle, clip, kbps, rng) for clip in clips], axis=0)
        print(f"{kbps:g} kbps, {len(clips)} clips: {clean:.2f} with no loss")
        for (percent, bursty), muted, concealed in zip(CONDITIONS, lossy[::2], lossy[1::2], strict=True):
            kind = "bursty" if bursty else "random"
            print(f"{percent:4}% {kind}: muted {muted:.2f}, concealed {concealed:.2f}")


if __name__ == "__main__":
    main()
