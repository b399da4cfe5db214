"""What a user chooses about a training run."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt

# A resumed run may change these. The rest decide what is learnt.
ADJUSTABLE = {"out", "steps", "minutes", "valid_every", "device", "threads", "workers", "bfloat16"}


class Settings(BaseModel):
    """None stands for the recipe's own value. `lrac-deploy train --help` describes each field."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    speech: Annotated[list[Path], Field(min_length=1)]
    out: Path
    track: int | None = None
    config: Path | None = None
    recipe: Literal["fast", "official"] = "fast"
    valid: list[Path] = []
    noise: list[Path] = []
    rir: list[Path] = []
    root: Path | None = None
    init: Path | None = None
    teacher: Path | None = None
    steps: PositiveInt | None = None
    minutes: PositiveFloat | None = None
    batch_size: Annotated[int, Field(ge=1, le=4096)] | None = None
    crop_seconds: Annotated[float, Field(ge=0.1, le=8)] | None = None
    learning_rate: PositiveFloat | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] | None = None
    valid_every: PositiveInt = 2000
    device: Literal["cpu", "cuda"] | None = None
    threads: PositiveInt | None = None
    workers: NonNegativeInt = 0
    bfloat16: bool = False
