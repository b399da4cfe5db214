import pytest
from models import speech_model, write_checkpoint
from needs import require_tool


@pytest.fixture(scope="session")
def tiny_files(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("device-model"), speech_model())


@pytest.fixture(scope="session")
def tiny_for(export_once, tiny_files):
    """`speech_model`'s C, for a built-in target."""
    require_tool("qemu-system-arm")
    return lambda target: export_once(f"tiny-{target}", target=target, formats=["c"], **tiny_files)
