"""Time and memory of the Python API and the file commands, from one frame to an hour.

python benchmarks/python_speed.py BUNDLE AUDIO
"""

import argparse
import ctypes
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from lrac_deploy import Bundle, Decoder, Encoder, read_audio
from lrac_deploy.audio import find_audio, to_pcm, write_audio
from lrac_deploy.backends.c import CBackend

FRAMES = 500
ROUNDS = 40
# Run from a small process, since a child's peak memory starts at its parent's.
MEASURE = """import resource, subprocess, sys, time
start = time.monotonic()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)"""


def race(jobs: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Each job's best CPU microseconds a frame. They take turns, so that other load hits all alike."""
    best = dict.fromkeys(jobs, np.inf)
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            start = time.thread_time()
            job()
            best[name] = min(best[name], (time.thread_time() - start) / FRAMES * 1e6)
    return best


def calls(bundle: Bundle, speech: np.ndarray) -> None:
    backend, encoder, decoder = bundle.backend("c"), Encoder(bundle), Decoder(bundle)
    assert isinstance(backend, CBackend)
    samples = speech[: FRAMES * encoder.frame_samples]
    pcm, codes = to_pcm(samples), encoder.encode(samples)
    records, frames = backend.all_stages(codes).astype(np.int16), ctypes.c_size_t(FRAMES)
    sample_frames, code_frames, output = np.split(samples, FRAMES), np.split(codes, FRAMES), pcm.copy()
    c, states = backend.library, (backend.state("encoder"), backend.state("decoder"))
    encoding = {
        "C": lambda: c.lrac_encode_frames(states[0], pcm.ctypes, frames, codes.shape[1], records.ctypes),
        "one call": lambda: encoder.encode(samples),
        "a call a frame": lambda: [encoder.encode(frame) for frame in sample_frames],
    }
    decoding = {
        "C": lambda: c.lrac_decode_frames(states[1], records.ctypes, frames, output.ctypes),
        "one call": lambda: decoder.decode(codes),
        "a call a frame": lambda: [decoder.decode(frame) for frame in code_frames],
    }
    for direction, times in ("encode", race(encoding)), ("decode", race(decoding)):
        parts = [f"{name} {us:.1f} ({us / times['C'] - 1:+.0%})" for name, us in times.items()]
        print(f"{direction}, us a frame ({backend.kernels}): {', '.join(parts)}")

    for device_rate in 16000, 48000:
        state, rate = ctypes.create_string_buffer(4096), encoder.sample_rate
        device = np.zeros(len(pcm) * device_rate // rate, np.int16)

        def there_and_back(state=state, rate=rate, device=device, device_rate=device_rate) -> None:
            for rates, source, result in (
                ((rate, device_rate), pcm, device),
                ((device_rate, rate), device, output),
            ):
                c.lrac_resampler_reset(state, *rates)
                c.lrac_resample(state, source.ctypes, len(source), result.ctypes)

        print(f"resampling to and from {device_rate} Hz, us a frame: {race({'': there_and_back})['']:.1f}")


def command(label: str, *arguments: object, rounds: int = 1) -> None:
    words = [sys.executable, "-c", MEASURE, sys.executable, "-m", "lrac_deploy", *map(str, arguments)]
    usages = [tuple(map(float, subprocess.check_output(words).split())) for _ in range(rounds)]
    print("{} {}: {:.2f} s, {:.2f} CPU-seconds, {:.0f} MB".format(arguments[0], label, *min(usages)))


def commands(bundle: Bundle, speech: np.ndarray, folder: Path) -> None:
    rate, using = bundle.codec.sample_rate, ("--bundle", bundle.path)
    command("", "--help", rounds=5)
    for label, seconds, rounds in ("one second", 1, 5), ("one hour", 3600, 1):
        write_audio(folder / "in.wav", itertools.repeat(speech[:rate], seconds), rate)
        command(label, "encode", folder / "in.wav", folder / "in.lrac", *using, rounds=rounds)
        command(label, "decode", folder / "in.lrac", folder / "out.wav", *using, rounds=rounds)
        command(label, "resynthesize", folder / "in.wav", folder / "out.wav", *using, rounds=rounds)
    for number in range(1000):
        write_audio(folder / "many" / f"{number}.wav", [speech[:rate]], rate)
    command("1,000 files of one second", "resynthesize", folder / "many", folder / "many-out", *using)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Bundle)
    parser.add_argument("audio", type=Path)
    args = parser.parse_args()
    speech = np.concatenate(
        [read_audio(file, args.bundle.codec.sample_rate) for file in find_audio(args.audio)[:8]]
    )
    calls(args.bundle, speech)
    with tempfile.TemporaryDirectory() as folder:
        commands(args.bundle, speech, Path(folder))


if __name__ == "__main__":
    main()
