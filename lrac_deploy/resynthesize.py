"""Runs audio files through a codec."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from lrac_deploy.audio import LOSSLESS, find_audio, read_blocks, write_audio
from lrac_deploy.errors import InputError
from lrac_deploy.export.bundle import Bundle
from lrac_deploy.files import PathLike, is_stream


def resynthesize(
    source: PathLike,
    destination: PathLike,
    bundle: Bundle,
    backend: str | None = None,
    kbps: float | None = None,
) -> list[Path]:
    """Codes a file, or mirrors a folder, as 16-bit audio at the codec's rate. Returns the files written.

    Each output is aligned with its input and equally long. In a folder, a lossy file becomes a WAV file, and
    one that cannot be read is reported after the rest are done.
    """
    source, destination, stages = Path(source), Path(destination), bundle.model.config.stages_at(kbps)
    jobs = _jobs(source, destination)
    runner, sample_rate, stopped = bundle.backend(backend), bundle.codec.sample_rate, threading.Event()

    def code(output: Path) -> None:
        blocks = (_unless(stopped, block) for block in read_blocks(jobs[output], sample_rate))
        write_audio(output, runner.resynthesize(blocks, stages), sample_rate)

    if source.is_dir():
        _on_every_core(code, list(jobs), stopped)
    else:
        code(destination)
    return list(jobs)


def _jobs(source: Path, destination: Path) -> dict[Path, Path]:
    """Each output's input."""
    files = find_audio(source)
    if not is_stream(destination) and destination.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{destination} is the input, or inside it; choose another place for the output")
    if not source.is_dir():
        return {destination: source}
    if is_stream(destination) or destination.is_file():
        raise InputError(f"{source} is a folder, so {destination} must be one too")
    jobs: dict[Path, Path] = {}
    inputs = {file.resolve() for file in files}
    for file in files:
        output = destination / file.relative_to(source)
        output = output if output.suffix.lower() in LOSSLESS else output.with_suffix(".wav")
        if output in jobs:
            raise InputError(f"{jobs[output]} and {file} would both be written to {output}")
        if output.resolve() in inputs:
            raise InputError(f"the output of {file} would overwrite the input {output}")
        jobs[output] = file
    return jobs


def _on_every_core(code: Callable[[Path], None], outputs: list[Path], stopped: threading.Event) -> None:
    from joblib import cpu_count  # These two take longer to import than a short file takes to code.
    from tqdm import tqdm

    def problem(output: Path) -> InputError | None:
        try:
            code(output)
        except InputError as error:
            return error
        return None

    pool = ThreadPoolExecutor(cpu_count())
    try:
        results = tqdm(
            pool.map(problem, outputs), "Coding", len(outputs), leave=False, unit="file", disable=None
        )
        problems = [str(error) for error in results if error]
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
    if problems:
        heading = f"{len(problems)} of {len(outputs)} files could not be coded; the others were written"
        raise InputError("\n  ".join([heading, *problems[:10]]))


def _unless(stopped: threading.Event, block: np.ndarray) -> np.ndarray:
    """Ctrl-C reaches only the main thread, so the others look for it between blocks."""
    if stopped.is_set():
        raise KeyboardInterrupt
    return block
