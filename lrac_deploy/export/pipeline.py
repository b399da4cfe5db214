"""From a checkpoint to a bundle."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

from lrac_deploy.backends.reference import IntegerBackend
from lrac_deploy.errors import InputError
from lrac_deploy.export.bundle import (
    DEFAULT_FOLDER,
    FORMAT_VERSION,
    MANIFEST,
    MODEL,
    QUANTIZATION,
    Bundle,
    Format,
    Manifest,
    Precision,
    file_names,
    sha256,
)
from lrac_deploy.export.c.prefix import DEFAULT_PREFIX, check_prefix
from lrac_deploy.export.c.project import write_project
from lrac_deploy.export.c.sources import write_c
from lrac_deploy.export.drafts import drafting
from lrac_deploy.export.onnx import write_onnx
from lrac_deploy.export.readme import readme_text
from lrac_deploy.export.tflite import write_tflite
from lrac_deploy.export.vectors import Vectors
from lrac_deploy.files import PathLike, write_text
from lrac_deploy.graph.cost import cost
from lrac_deploy.graph.ir import Codec
from lrac_deploy.graph.lower import deployed
from lrac_deploy.model.model import load_model
from lrac_deploy.quantize.calibrate import calibration_clips, quantize
from lrac_deploy.quantize.integer import to_integer
from lrac_deploy.quantize.quantization import Quantization
from lrac_deploy.targets.build import build
from lrac_deploy.targets.profile import load_target

FORMATS: dict[str, tuple[Format, ...]] = {
    "w8a16": ("c", "onnx", "tflite"),
    "w8a8": ("onnx", "tflite"),
    "float32": ("onnx", "tflite"),
}
README = "README.md"

log = logging.getLogger(__name__)


def export(
    *,
    target: PathLike,
    track: int | None = None,
    config: PathLike | None = None,
    checkpoint: PathLike | None = None,
    out: PathLike | None = None,
    precision: Precision = "w8a16",
    formats: Sequence[str] | None = None,
    calibration: PathLike | None = None,
    cc: str | None = None,
    prefix: str = DEFAULT_PREFIX,
) -> Bundle:
    """Writes a bundle, whole or not at all. It replaces an earlier bundle at `out`, and nothing else."""
    check_prefix(prefix)
    chosen, profile = _formats(precision, formats), load_target(target)
    model = load_model(track, config, checkpoint)
    codec, figures = deployed(model), cost(model)
    del figures["layers"]
    name = f"track{model.config.track}-{model.fingerprint[:8]}" if checkpoint else f"track{track}"
    unusual = [option for option in (precision, prefix) if option not in ("w8a16", DEFAULT_PREFIX)]
    out = Path(out or DEFAULT_FOLDER / "-".join([name, profile.name, *unusual]))

    with drafting(out.resolve(), lambda: _check_ours(out)) as draft:
        model.save(draft / MODEL)
        quantization, built = _quantization(codec, precision, calibration), None
        fingerprint = model.fingerprint
        if quantization:
            quantization.save(draft / QUANTIZATION)
            parts = fingerprint + sha256(draft / QUANTIZATION)
            fingerprint = hashlib.sha256(parts.encode()).hexdigest()[:16]
        if quantization and "c" in chosen:
            integer = to_integer(codec, quantization)
            fingerprint = write_c(draft, model, integer, prefix)
            write_project(draft, prefix, profile, model.fingerprint)
            Vectors.of(IntegerBackend(integer), model.config).write(draft / "vectors")
            built = build(draft, profile, cc)
        for folder, write in ("onnx", write_onnx), ("tflite", write_tflite):
            if folder in chosen:
                log.info(f"Writing {folder}/")
                (draft / folder).mkdir()
                write(draft / folder, model, codec, quantization)
        source = _name(calibration) if calibration else "packaged synthetic speech"
        manifest = Manifest(
            format="lrac-deploy bundle",
            format_version=FORMAT_VERSION,
            model_fingerprint=model.fingerprint,
            build_fingerprint=fingerprint,
            weights=_name(checkpoint) if checkpoint else f"bundled Track {track} weights",
            calibration=source if quantization else None,
            precision=precision,
            formats=chosen,
            prefix=prefix,
            target=profile,
            build=built,
            figures=figures,
            files={name: sha256(draft / name) for name in file_names(draft)},
        )
        write_text(draft / README, readme_text(manifest))
        manifest.files[README] = sha256(draft / README)
        write_text(draft / MANIFEST, manifest.model_dump_json(indent=2) + "\n")
    return Bundle(out)


def _name(path: PathLike) -> str:
    """Its last part, as text even if the file system's name is not."""
    return Path(path).name.encode(errors="replace").decode()


def _formats(precision: str, formats: Sequence[str] | None) -> list[Format]:
    if precision not in FORMATS:
        raise InputError(f"there is no precision {precision!r}, only {', '.join(FORMATS)}")
    for name in formats or ():
        if name not in FORMATS[precision]:
            raise InputError(f"{precision} has no format {name!r}, only {', '.join(FORMATS[precision])}")
    return [name for name in FORMATS[precision] if not formats or name in formats]


def _quantization(codec: Codec, precision: str, calibration: PathLike | None) -> Quantization | None:
    if precision == "float32":
        if calibration:
            raise InputError("float32 is not quantized, so it takes no calibration audio")
        return None
    clips = calibration_clips(Path(calibration) if calibration else None, codec.sample_rate)
    log.info(f"Calibrating on {calibration or 'the packaged synthetic speech'}")
    if precision == "w8a8":
        from lrac_deploy.quantize.eight_bit import quantize_eight_bit

        return quantize_eight_bit(codec, clips)
    return quantize(codec, clips)


def _check_ours(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; a bundle is a folder")
    if Path.cwd().is_relative_to(out.resolve()):
        raise InputError(f"{out} would be replaced while it holds the current folder; name a new one")
    if out.exists() and (names := file_names(out)):
        ours = {MANIFEST, *Bundle(out).manifest.files} if MANIFEST in names else set()
        if others := [name for name in names if name not in ours]:
            raise InputError(
                f"{out} holds {others[0]}, which export did not write; move it, or choose another --out"
            )
