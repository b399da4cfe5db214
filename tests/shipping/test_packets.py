from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from building import STRICT, run
from models import noise, random_config, random_model
from needs import require_tool
from using import SANITIZED

from lrac_deploy import InputError, pack, unpack
from lrac_deploy.export.c.sources import write_c
from lrac_deploy.graph.lower import deployed
from lrac_deploy.model.config import QuantizerConfig, read_config
from lrac_deploy.model.model import config_path
from lrac_deploy.quantize.calibrate import quantize
from lrac_deploy.quantize.integer import to_integer


def holding(config):
    """Packets need no more of a bundle than its config."""
    return SimpleNamespace(model=SimpleNamespace(config=config))


def with_quantizer(config, bins, kbps):
    quantizer = QuantizerConfig(
        quantizer_n_q=6, quantizer_bins=bins, quantizer_codebook_dim=4, quantizer_target_bandwidth=kbps
    )
    return config.model_copy(update={"quantizer_params": quantizer})


BASELINE = holding(with_quantizer(read_config(config_path(1, None)), 1024, [1, 6]))


def test_the_documented_example():
    assert pack(BASELINE, [[1], [2], [1023], [512]]).hex(" ") == "00 40 2f fe 00"


@pytest.mark.parametrize("kbps", [1, 6])
def test_four_frames_cost_exactly_the_rate(kbps):
    codes = np.random.default_rng(0).integers(1024, size=(4, kbps))
    packet = pack(BASELINE, codes)
    assert 8 * len(packet) == 40 * kbps
    assert np.array_equal(unpack(BASELINE, packet, 4), codes)


@pytest.mark.parametrize(
    ("codes", "cause"),
    [
        ([[1, 2, 3]], r"only for 1 \(1 kbps\), 6 \(6 kbps\)"),
        ([[1024]], "outside"),
        ([[-1]], "outside"),
        ([[0.5]], "integers"),
        ([1, 2], "integers"),
        (np.zeros((0, 1), int), "1 to 1000 frames"),
    ],
)
def test_bad_codes_are_refused(codes, cause):
    with pytest.raises(InputError, match=cause):
        pack(BASELINE, codes)


@pytest.mark.parametrize("bins", [5, 1024, 1100])
def test_c_and_python_agree_on_any_bytes(tmp_path, bins):
    require_tool("gcc")
    config = random_config(3)
    stage_kbps = np.log2(bins) * np.ceil(config.frame_rate) / 1000
    config = with_quantizer(config, bins, [float(stage_kbps * stages) for stages in (1, 2, 5)])
    model, bundle = random_model(3, config), holding(config)
    codec = deployed(model)
    write_c(tmp_path, model, to_integer(codec, quantize(codec, [noise(24000)], seconds=0.1)))
    sources = Path(__file__).with_name("unpack_each.c"), "c/lrac_packets.c"
    run("gcc", "-Ic", *STRICT, *SANITIZED, *sources, "-o", "unpack", cwd=tmp_path)

    rng, cases = np.random.default_rng(0), []
    for _ in range(1000):
        frames = int(rng.integers(3, 9))
        good = pack(bundle, rng.integers(bins, size=(frames, rng.choice([1, 2, 5]))))
        cases += [(frames, good), (frames, good[:-1] + rng.bytes(1))]
        cases += [(int(rng.integers(9)), rng.bytes(rng.integers(40)))]
    records = b"".join(bytes([frames, len(packet)]) + packet for frames, packet in cases)
    statuses = set()
    for (frames, packet), line in zip(
        cases, run(tmp_path / "unpack", stdin=records).splitlines(), strict=True
    ):
        status, *codes = map(int, line.split())
        statuses.add(status)
        if status > 0:
            assert unpack(bundle, packet, frames).ravel().tolist() == codes
        else:
            with pytest.raises(InputError):
                unpack(bundle, packet, frames)
    assert statuses == {1, 2, 5, -1, -3} | ({-2} if bins != 1024 else set())
