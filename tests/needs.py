"""What tests need from the machine."""

import os
import shutil

import pytest


def missing(reason):
    """Skips a test that lacks something; under CI, where everything is installed, fails it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require_tool(name):
    if not shutil.which(name):
        missing(f"{name} is not installed")
