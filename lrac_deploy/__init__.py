"""Takes the LRAC 2025 baseline neural speech codecs onto embedded devices.

Each name is imported when it is first used, so that only those who need PyTorch or a runtime wait for it.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lrac_deploy.audio import read_audio
    from lrac_deploy.bench.pipeline import bench as bench_bundle
    from lrac_deploy.coding import decode_file, encode_file
    from lrac_deploy.errors import InputError
    from lrac_deploy.export.bundle import Bundle
    from lrac_deploy.export.pipeline import export as export_bundle
    from lrac_deploy.graph.cost import cost as model_cost
    from lrac_deploy.model.model import load_model
    from lrac_deploy.packets import pack, unpack
    from lrac_deploy.resynthesize import resynthesize as resynthesize_files
    from lrac_deploy.streams import Decoder, Encoder
    from lrac_deploy.targets.flashing.pipeline import flash as flash_bundle
    from lrac_deploy.targets.link import DeviceError
    from lrac_deploy.targets.profile import load_target, target_names
    from lrac_deploy.train.run import train as train_model
    from lrac_deploy.train.settings import Settings as TrainingSettings
    from lrac_deploy.verify.gates import Gates
    from lrac_deploy.verify.pipeline import verify as verify_bundle
    from lrac_deploy.verify.report import Report

_HOMES = {
    "Bundle": "export.bundle.Bundle",
    "Decoder": "streams.Decoder",
    "DeviceError": "targets.link.DeviceError",
    "Encoder": "streams.Encoder",
    "Gates": "verify.gates.Gates",
    "InputError": "errors.InputError",
    "Report": "verify.report.Report",
    "TrainingSettings": "train.settings.Settings",
    "bench_bundle": "bench.pipeline.bench",
    "decode_file": "coding.decode_file",
    "encode_file": "coding.encode_file",
    "export_bundle": "export.pipeline.export",
    "flash_bundle": "targets.flashing.pipeline.flash",
    "load_model": "model.model.load_model",
    "load_target": "targets.profile.load_target",
    "model_cost": "graph.cost.cost",
    "pack": "packets.pack",
    "read_audio": "audio.read_audio",
    "resynthesize_files": "resynthesize.resynthesize",
    "target_names": "targets.profile.target_names",
    "train_model": "train.run.train",
    "unpack": "packets.unpack",
    "verify_bundle": "verify.pipeline.verify",
}
__all__ = [
    "Bundle",
    "Decoder",
    "DeviceError",
    "Encoder",
    "Gates",
    "InputError",
    "Report",
    "TrainingSettings",
    "bench_bundle",
    "decode_file",
    "encode_file",
    "export_bundle",
    "flash_bundle",
    "load_model",
    "load_target",
    "model_cost",
    "pack",
    "read_audio",
    "resynthesize_files",
    "target_names",
    "train_model",
    "unpack",
    "verify_bundle",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, _, attribute = _HOMES[name].rpartition(".")
    globals()[name] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
