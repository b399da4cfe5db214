import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from lrac_deploy.model.model import load_model

os.environ.setdefault("OMP_NUM_THREADS", "1")  # The tests already run on every core.

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def missing(reason):
    """Skips a test that lacks something; under CI, where everything is installed, fails it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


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
