"""A bundle on disk: its manifest, and the ways to run what it holds."""

import hashlib
import json
import logging
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError, field_validator

from lrac_deploy.backends.base import Backend
from lrac_deploy.backends.c import CBackend, host_library
from lrac_deploy.backends.reference import FloatBackend, IntegerBackend
from lrac_deploy.errors import InputError, first_problem
from lrac_deploy.export.c.prefix import DEFAULT_PREFIX
from lrac_deploy.files import PathLike, read_limited
from lrac_deploy.graph.ir import Codec
from lrac_deploy.graph.lower import deployed
from lrac_deploy.model.model import Model
from lrac_deploy.quantize.integer import to_integer
from lrac_deploy.quantize.quantization import Quantization
from lrac_deploy.targets.build import Build
from lrac_deploy.targets.profile import Target

FORMAT_VERSION = 1
DEFAULT_FOLDER = Path("build")
MANIFEST = "manifest.json"
MODEL = "model.safetensors"
QUANTIZATION = "quantization.safetensors"
MAX_MANIFEST_BYTES = 1 << 20

Precision = Literal["w8a16", "w8a8", "float32"]
Format = Literal["c", "onnx", "tflite"]
Fingerprint = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]

log = logging.getLogger(__name__)


class Manifest(BaseModel):
    format: Literal["lrac-deploy bundle"]
    format_version: int
    model_fingerprint: Fingerprint
    build_fingerprint: Fingerprint
    weights: str  # Where they came from, in words; likewise the calibration audio.
    calibration: str | None
    precision: Precision
    formats: list[Format] = Field(min_length=1, max_length=3)
    prefix: str = DEFAULT_PREFIX
    target: Target
    build: Build | None
    figures: dict[str, Any]
    files: dict[str, str] = Field(max_length=1000)  # Every other file, with its SHA-256.

    @field_validator("files")
    @classmethod
    def _inside(cls, files: dict[str, str]) -> dict[str, str]:
        for name in files:
            if Path(name).is_absolute() or ".." in Path(name).parts or not name.isprintable():
                raise ValueError(f"{name!r:.60} is not a path inside the bundle")
        return files


class Bundle:
    def __init__(self, path: PathLike | None = None) -> None:
        """Opens a bundle; by default the newest under `build/`."""
        self.path = Path(path) if path else _newest()
        self.manifest = _read_manifest(self.path)
        self._backends: dict[str, Backend] = {}

    def changed_files(self) -> list[str]:
        """Those that are missing, or differ from what was exported."""
        return [name for name in self.manifest.files if not self._intact(name)]

    @cached_property
    def model(self) -> Model:
        return Model.read(self._intact_file(MODEL))

    @cached_property
    def codec(self) -> Codec:
        return deployed(self.model)

    @cached_property
    def quantization(self) -> Quantization:
        return Quantization.read(self._intact_file(QUANTIZATION))

    def backend(self, name: str | None = None) -> Backend:
        """`float`, `integer` (the interpreter that defines the C), or a format; by default the first."""
        name = name or self.manifest.formats[0]
        if name not in self._backends:
            self._backends[name] = self._open_backend(name)
        return self._backends[name]

    def _open_backend(self, name: str) -> Backend:
        if name == "float":
            return FloatBackend(self.codec)
        if name == "integer" and self.manifest.precision == "w8a16":
            return IntegerBackend(to_integer(self.codec, self.quantization))
        if name not in self.manifest.formats:
            raise InputError(
                f"{self.path} has no {name} back end, only float, {', '.join(self.manifest.formats)}"
            )
        for file in self.manifest.files:
            if file.startswith(f"{name}/") and not self._intact(file):
                log.warning(f"{self.path / file} is missing, or has changed since it was exported")
        if name == "c":
            return CBackend(self.codec, host_library(self.path))
        if name == "onnx":
            from lrac_deploy.backends.onnx import OnnxBackend

            return OnnxBackend(self.codec, self.path / name)
        from lrac_deploy.backends.tflite import TfliteBackend

        return TfliteBackend(self.codec, self.path / name)

    def _intact(self, name: str) -> bool:
        return (self.path / name).is_file() and sha256(self.path / name) == self.manifest.files.get(name)

    def _intact_file(self, name: str) -> Path:
        if not self._intact(name):
            raise InputError(f"{self.path / name} is missing or damaged; export the bundle again")
        return self.path / name


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_names(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())


def _newest() -> Path:
    manifests = list(DEFAULT_FOLDER.glob(f"[!.]*/{MANIFEST}"))
    if not manifests:
        raise InputError(
            f"there is no bundle under {DEFAULT_FOLDER}/: name one, or run `lrac-deploy export` first"
        )
    newest = max(manifests, key=lambda path: path.stat().st_mtime_ns).parent
    log.info(f"Using the newest bundle, {newest}")
    return newest


def _read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not a bundle: it has no {MANIFEST}")
    try:
        document = json.loads(read_limited(path, MAX_MANIFEST_BYTES, "a manifest"))
        if document["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} was written by a newer lrac-deploy; upgrade to read it")
        return Manifest.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{path} is damaged: {first_problem(error)}") from error
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is damaged: it is not JSON, at line {error.lineno}") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a bundle's manifest") from error
