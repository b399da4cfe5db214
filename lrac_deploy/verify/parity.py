"""Checks that each back end sounds like the float model, at every usable rate."""

import math
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from lrac_deploy.evaluate.metrics import NotMeasured
from lrac_deploy.export.bundle import Bundle
from lrac_deploy.verify.gates import Gates
from lrac_deploy.verify.report import Check, WorstClip, verdict
from lrac_deploy.verify.scoring import Score, Scores, rates_to_score, score_clip

WORST_CLIPS = 4


class Parity:
    """The scores of some named clips. Each check shows its worst rate, and keeps the others as details."""

    def __init__(
        self,
        bundle: Bundle,
        clips: Iterator[tuple[str, np.ndarray]],
        count: int,
        predictors: dict[str, Path | None],
    ) -> None:
        self.config = bundle.model.config
        self.names: list[str] = []
        run = uuid.uuid4().hex

        def jobs() -> Iterator[object]:
            for name, samples in clips:
                self.names.append(name)
                yield delayed(score_clip)(bundle.path.absolute(), run, samples, predictors)

        scored = Parallel(-1, return_as="generator", max_nbytes=None)(jobs())
        self.clips: list[Scores] = list(
            tqdm(scored, "Scoring", count, leave=False, unit="clip", disable=None)
        )

    def checks(self, name: str, gates: Gates, predictors: list[str]) -> Iterator[Check]:
        yield self.loss(name, "pesq", "pesq", gates.max_pesq_loss)
        for metric in predictors:
            yield self.loss(name, metric, metric, gates.max_mos_loss)
        yield self.loss(name, "to-float", "pesq", gates.max_pesq_loss)
        yield self.loss(name, "from-float", "pesq", gates.max_pesq_loss)

        kbps, share, details = self._worst(name, "codes", np.mean, lambda value: -value)
        passed, limit = share >= gates.min_code_agreement, f">= {gates.min_code_agreement:.0%}"
        yield Check(
            name, "codes", verdict(passed), f"{share:.1%} equal at {kbps:g} kbps", limit, share, details
        )

        kbps, gain, details = self._worst(name, "gain", np.mean, abs)
        passed, limit = abs(gain) <= gates.max_gain_db, f"+-{gates.max_gain_db:g}"
        yield Check(name, "gain", verdict(passed), f"{gain:+.2f} dB at {kbps:g} kbps", limit, gain, details)

        kbps, match, details = self._worst(name, "polarity", np.median, lambda value: -value)
        result = f"correlation {match:+.3f} at {kbps:g} kbps"
        yield Check(name, "polarity", verdict(match > 0), result, "> 0", match, details)

        kbps, lag, details = self._worst(name, "lag", np.median, abs)
        yield Check(name, "lag", verdict(lag == 0), f"{lag:g} samples at {kbps:g} kbps", "= 0", lag, details)

    def loss(self, name: str, metric: str, float_metric: str, limit: float) -> Check:
        """A clip that the float model cannot be scored on is named and left out; any other gap fails."""
        means, left_out = {}, {}
        for kbps in rates_to_score(self.config, name):
            pairs: list[tuple[Score, Score]] = []
            for clip, scores in zip(self.names, self.clips, strict=True):
                wanted, got = scores["float", float_metric, kbps], scores[name, metric, kbps]
                if isinstance(wanted, NotMeasured):
                    left_out[clip] = str(wanted)
                elif isinstance(got, NotMeasured):
                    return Check(name, metric, "fail", f"{clip} at {kbps:g} kbps: {got}")
                else:
                    pairs.append((wanted, got))
            if not pairs:
                return Check(name, metric, "not measured", next(iter(left_out.values())))
            means[kbps] = dict(zip(("float", name), np.mean(np.array(pairs), axis=0).tolist(), strict=True))
        kbps = max(means, key=lambda kbps: means[kbps]["float"] - means[kbps][name])
        wanted_mean, mean = means[kbps].values()
        label = "" if metric == float_metric else "PESQ "
        result = f"{label}{mean:.3f}, float {wanted_mean:.3f}, at {kbps:g} kbps"
        result += f" ({len(left_out)} clips not scored)" if left_out else ""
        loss, details = wanted_mean - mean, {"by_kbps": _keyed(means), "not_scored": left_out}
        return Check(name, metric, verdict(loss <= limit), result, f"loss <= {limit:g}", loss, details)

    def worst_clips(self, clips: Iterable[tuple[str, np.ndarray]]) -> list[WorstClip]:
        """Takes the same clips again, since they were not kept in memory."""
        worst = [_largest_loss(scores) for scores in self.clips]
        chosen = sorted(range(len(worst)), key=lambda number: -worst[number][0])[:WORST_CLIPS]
        audio = {number: samples for number, (_, samples) in enumerate(clips) if number in chosen}
        found = []
        for number in chosen:
            _, backend, kbps = worst[number]
            scores = [self.clips[number][name, "pesq", kbps] for name in ("float", backend)]
            wanted, got = (None if isinstance(score, NotMeasured) else score for score in scores)
            reason = next((str(score) for score in scores if isinstance(score, NotMeasured)), "")
            found.append(WorstClip(self.names[number], backend, kbps, wanted, got, reason, audio[number]))
        return found

    def _worst(
        self, name: str, metric: str, average: Callable, badness: Callable[[float], float]
    ) -> tuple[float, float, dict]:
        values = {
            kbps: float(average([clip[name, metric, kbps] for clip in self.clips]))
            for kbps in rates_to_score(self.config, name)
        }
        kbps = max(reversed(values), key=lambda kbps: badness(values[kbps]))
        return kbps, values[kbps], {"by_kbps": _keyed(values)}


def _largest_loss(scores: Scores) -> tuple[float, str, float]:
    """Of PESQ, with its back end and rate. Output that cannot be scored is the worst, if float's can be."""
    losses = []
    for (name, metric, kbps), got in scores.items():
        if metric == "pesq" and name != "float":
            if isinstance(wanted := scores["float", metric, kbps], NotMeasured):
                losses.append((-math.inf, name, kbps))
            else:
                losses.append((math.inf if isinstance(got, NotMeasured) else wanted - got, name, kbps))
    return max(losses, key=lambda entry: entry[0])


def _keyed(by_rate: dict) -> dict:
    return {f"{kbps:g}": value for kbps, value in by_rate.items()}
