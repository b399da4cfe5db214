"""Writes the C library: the hand-written runtime, with this model's header and tables."""

import hashlib
from pathlib import Path
from string import Template

from lrac_deploy.export.c.printer import Printer, codebooks_text
from lrac_deploy.graph.ir import Codec
from lrac_deploy.model.model import Model

RUNTIME = Path(__file__).parents[2] / "runtime_c"


def write_c(bundle: Path, model: Model, codec: Codec) -> str:
    """Writes `c/` and `programs/` for an integer graph, and returns the build's fingerprint."""
    config, (encoder, decoder) = model.config, map(Printer, codec.graphs)
    files = _runtime("codec", "c") | {
        "c/model/encoder.h": encoder.text(),
        "c/model/decoder.h": decoder.text(),
        "c/model/codebooks.h": codebooks_text(encoder.quantizer.codebooks),
    }
    fingerprint = hashlib.sha256(repr((model.fingerprint, config.rates, files)).encode()).hexdigest()[:16]
    files["c/lrac.h"] = Template(files["c/lrac.h"]).substitute(
        sample_rate=codec.sample_rate,
        frame_samples=codec.frame_samples,
        delay_samples=codec.delay_samples,
        stages=codec.stages,
        bins=config.bins,
        rates=", ".join(f"{stages} for {kbps:g} kbps" for kbps, stages in config.rates.items()),
        usable_stages=f"{sum(1 << stages - 1 for stages in set(config.rates.values())):#x}UL",
        model_fingerprint=model.fingerprint,
        build_fingerprint=fingerprint,
        encoder_sums=encoder.sums_length,
        encoder_arena=encoder.arena_length,
        decoder_sums=decoder.sums_length,
        decoder_arena=decoder.arena_length,
    )
    for name, text in (files | _runtime("programs", "programs")).items():
        (bundle / name).parent.mkdir(parents=True, exist_ok=True)
        (bundle / name).write_text(text, encoding="utf-8", newline="\n")
    return fingerprint


def _runtime(source: str, destination: str) -> dict[str, str]:
    paths = sorted((RUNTIME / source).rglob("*.[ch]"))
    return {
        f"{destination}/{p.relative_to(RUNTIME / source).as_posix()}": p.read_text("utf-8") for p in paths
    }
