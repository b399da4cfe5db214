"""Takes the LRAC 2025 baseline neural speech codecs onto embedded devices.

Each name is imported when it is first used, so that only those who need PyTorch or a runtime wait for it.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lrac_deploy.audio import read_audio
    from lrac_deploy.bench.pipeline import bench as bench_bundle
    from lrac_deploy.coding import decode_file, encode_file
    from lrac_deploy.curate.pipeline import curate as curate_corpus
    from lrac_deploy.curate.settings import Limits as CurationLimits
    from lrac_deploy.curate.settings import Settings as CurationSettings
    from lrac_deploy.errors import InputError
    from lrac_deploy.evaluate.datasets import Dataset
    from lrac_deploy.evaluate.pipeline import evaluate as evaluate_codecs
    from lrac_deploy.evaluate.results import Evaluation
    from lrac_deploy.evaluate.systems import BundleCodec, CodedFolder, Uncoded
    from lrac_deploy.export.bundle import Bundle
    from lrac_deploy.export.pipeline import export as export_bundle
    from lrac_deploy.graph.cost import cost as model_cost
    from lrac_deploy.model.model import load_model
    from lrac_deploy.packets import pack, unpack
    from lrac_deploy.report import write_evaluation, write_verification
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
    "BundleCodec": "evaluate.systems.BundleCodec",
    "CodedFolder": "evaluate.systems.CodedFolder",
    "CurationLimits": "curate.settings.Limits",
    "CurationSettings": "curate.settings.Settings",
    "Dataset": "evaluate.datasets.Dataset",
    "Decoder": "streams.Decoder",
    "DeviceError": "targets.link.DeviceError",
    "Encoder": "streams.Encoder",
    "Evaluation": "evaluate.results.Evaluation",
    "Gates": "verify.gates.Gates",
    "InputError": "errors.InputError",
    "Report": "verify.report.Report",
    "TrainingSettings": "train.settings.Settings",
    "Uncoded": "evaluate.systems.Uncoded",
    "bench_bundle": "bench.pipeline.bench",
    "curate_corpus": "curate.pipeline.curate",
    "decode_file": "coding.decode_file",
    "encode_file": "coding.encode_file",
    "evaluate_codecs": "evaluate.pipeline.evaluate",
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
    "write_evaluation": "report.write_evaluation",
    "write_verification": "report.write_verification",
}
__all__ = [
    "Bundle",
    "BundleCodec",
    "CodedFolder",
    "CurationLimits",
    "CurationSettings",
    "Dataset",
    "Decoder",
    "DeviceError",
    "Encoder",
    "Evaluation",
    "Gates",
    "InputError",
    "Report",
    "TrainingSettings",
    "Uncoded",
    "bench_bundle",
    "curate_corpus",
    "decode_file",
    "encode_file",
    "evaluate_codecs",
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
    "write_evaluation",
    "write_verification",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, _, attribute = _HOMES[name].rpartition(".")
    globals()[name] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
