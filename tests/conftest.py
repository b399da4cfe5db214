import os
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings
from models import speech_model, write_checkpoint
from needs import missing

from lrac_deploy.export.bundle import Bundle
from lrac_deploy.export.pipeline import export
from lrac_deploy.model.model import load_model

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Reference models and real audio, which may not be redistributed and so live beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        missing("the reference models and audio are not in ../shared")
    return folder


@pytest.fixture(scope="session", params=["track1", "track2", "variant"])
def reference(request, shared):
    """One of the reference models, with what ESPnet computes for it."""
    folder = shared / "models" / request.param
    model = load_model(config=folder / "config.yaml", checkpoint=folder / "checkpoint.pth")
    return model, np.load(folder / "golden.npz")


@pytest.fixture(scope="session")
def export_once(tmp_path_factory):
    """Exports a bundle once for all workers. Tests that change one copy it first."""
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def exported(name, **options):
        with FileLock(folder / f"{name}.lock"):
            return Bundle(folder / name) if (folder / name).exists() else export(out=folder / name, **options)

    return exported


@pytest.fixture(scope="session")
def track1_bundle(export_once):
    """The bundled Track 1 weights, for cortex-a."""
    return export_once("track1-bundle", track=1, target="cortex-a")


@pytest.fixture(scope="session")
def track2_bundle(export_once):
    return export_once("track2-c", track=2, target="host", formats=["c"])


@pytest.fixture(scope="session")
def tiny_bundle(export_once, tmp_path_factory):
    """`speech_model`, for this machine: 8 kHz, frames of 8 samples, 2 or 4 stages at 16 or 32 kbps."""
    files = write_checkpoint(tmp_path_factory.mktemp("tiny"), speech_model())
    return export_once("tiny-bundle", target="host", **files)


@pytest.fixture(scope="session")
def reference_bundle(export_once, shared):
    files = shared / "models/track1"
    options = {"config": files / "config.yaml", "checkpoint": files / "checkpoint.pth"}
    return export_once("reference-track1-c", target="host", formats=["c"], **options)
