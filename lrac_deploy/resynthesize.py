"""Runs audio files through a codec."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import soundfile
from joblib import cpu_count
from tqdm import tqdm

from lrac_deploy.audio import find_audio, read_blocks, to_pcm
from lrac_deploy.backends.base import Backend
from lrac_deploy.errors import InputError
from lrac_deploy.export.bundle import Bundle
from lrac_deploy.files import replacing

LOSSLESS = {".wav": "WAV", ".flac": "FLAC", ".aif": "AIFF", ".aiff": "AIFF"}


def resynthesize(
    source: Path, destination: Path, bundle: Bundle, backend: str | None = None, kbps: float | None = None
) -> list[Path]:
    """Codes a file, or mirrors a folder, as 16-bit audio at the codec's rate. Returns the files written.

    Each output is aligned with its input and equally long. In a folder, a lossy file becomes a WAV file.
    """
    stages = bundle.model.config.stages_at(kbps)
    jobs = _jobs(Path(source), Path(destination))
    runner = bundle.backend(backend or bundle.manifest.formats[0])
    with ThreadPoolExecutor(cpu_count()) as pool:
        done = pool.map(lambda output: _code_file(jobs[output], output, runner, stages), jobs)
        return list(tqdm(done, "Coding", len(jobs), leave=False, unit="file", disable=None))


def _jobs(source: Path, destination: Path) -> dict[Path, Path]:
    """Each output's input."""
    files = find_audio(source)
    if destination.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{destination} is the input, or inside it; choose another place for the output")
    if not source.is_dir():
        if destination.suffix.lower() not in LOSSLESS:
            raise InputError(f"{destination} must end in one of {', '.join(LOSSLESS)}")
        return {destination: source}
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


def _code_file(source: Path, destination: Path, backend: Backend, stages: int) -> Path:
    rate, container = backend.codec.sample_rate, LOSSLESS[destination.suffix.lower()]
    with (
        replacing(destination) as draft,
        soundfile.SoundFile(draft, "w", rate, 1, "PCM_16", format=container) as file,
    ):
        for block in backend.resynthesize(read_blocks(source, rate), stages):
            file.write(to_pcm(block))
    return destination
