"""Each layer's cost, beside the error that quantizing it brings."""

from typing import Any

import numpy as np

from lrac_deploy.export.bundle import Bundle
from lrac_deploy.graph.cost import cost
from lrac_deploy.quantize.diagnosis import diagnose


def layer_tables(bundle: Bundle, samples: np.ndarray) -> dict[str, list[dict[str, Any]]]:
    """The encoder's rows and the decoder's. Only w8a16 has an interpreter to measure the errors with."""
    to_mflops = 2 * bundle.model.config.frame_rate / 1e6
    rows = {
        layer["name"]: {"mflops": layer["macs"] * to_mflops, "weights": layer["weights"]}
        for layer in cost(bundle.model)["layers"]
    }
    if bundle.manifest.precision == "w8a16":
        for errors in diagnose(bundle.codec, bundle.quantization, samples):
            name = errors.pop("name")
            layer = name.rpartition(".")[0]  # The last one is named after the activation that it absorbed.
            rows.setdefault(layer if layer in rows else name, {}).update(errors)
    tables: dict[str, list[dict[str, Any]]] = {"encoder": [], "decoder": []}
    for name, row in rows.items():
        side = "decoder" if name.startswith("decoder") else "encoder"
        tables[side].append({"name": name.removeprefix(f"{side}.")} | row)
    return tables
