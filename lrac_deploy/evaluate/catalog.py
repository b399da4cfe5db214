"""Every metric: which judge listens, and what its answer is held against."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from lrac_deploy.errors import InputError
from lrac_deploy.evaluate.judges.base import Judge, Score
from lrac_deploy.evaluate.judges.emotions import Emotion2vec
from lrac_deploy.evaluate.judges.events import Events
from lrac_deploy.evaluate.judges.quality import Audiobox, Dnsmos, Scoreq, Sheet, Utmos
from lrac_deploy.evaluate.judges.signal import MelLoss, Pesq, Sdr, Stoi
from lrac_deploy.evaluate.judges.speakers import Ecapa
from lrac_deploy.evaluate.judges.words import Whisper

HIGHER, LOWER = True, False


@dataclass(frozen=True)
class Metric:
    """Without `compare`, the answer is the score. With no `labels`, it is compared with the reference's."""

    title: str
    higher_is_better: bool
    judge: type[Judge]
    compare: Callable[..., Score] | None = None  # A method of the judge.
    labels: str | None = None  # The kind that it needs.
    without_labels: str | None = None  # The metric that is then reported in its place.

    @property
    def needs_reference_answer(self) -> bool:
        return bool(self.compare) and not self.labels


METRICS = {
    "pesq": Metric("PESQ", HIGHER, Pesq),
    "stoi": Metric("STOI", HIGHER, Stoi),
    "sdr": Metric("SDR, dB", HIGHER, Sdr),
    "mel_loss": Metric("Mel loss", LOWER, MelLoss),
    "dnsmos": Metric("DNSMOS", HIGHER, Dnsmos),
    "utmos": Metric("UTMOS", HIGHER, Utmos),
    "scoreq_ref": Metric("SCOREQ_ref", LOWER, Scoreq, Scoreq.distance),
    "sheet_ssqa": Metric("SHEET_SSQA", HIGHER, Sheet),
    "audiobox_ce": Metric("Audiobox CE", HIGHER, Audiobox),
    "wer": Metric("WER, %", LOWER, Whisper, Whisper.word_errors, "transcripts", "word_drift"),
    "word_drift": Metric("Word drift, %", LOWER, Whisper, Whisper.word_errors),
    "eer": Metric("EER, %", LOWER, Ecapa, None, "trials", "speaker_drift"),
    "speaker_drift": Metric("Speaker drift", LOWER, Ecapa, Ecapa.drift),
    "emotion_accuracy": Metric(
        "Emotion accuracy, %", HIGHER, Emotion2vec, Emotion2vec.accuracy, "emotions", "emotion_drift"
    ),
    "emotion_drift": Metric("Emotion drift, %", LOWER, Emotion2vec, Emotion2vec.drift),
    "event_accuracy": Metric("Event accuracy, %", HIGHER, Events, Events.accuracy, "events", "event_drift"),
    "event_drift": Metric("Event drift", LOWER, Events, Events.drift),
}
SETS = {
    "lrac": ["pesq", "utmos", "scoreq_ref", "sheet_ssqa", "audiobox_ce"],
    "superb": ["pesq", "stoi", "sdr", "mel_loss", "wer", "eer", "emotion_accuracy", "event_accuracy"],
}
DEFAULT_METRICS = "pesq", "stoi"
MODELS = sorted({metric.judge.name for metric in METRICS.values() if metric.judge.files})


def metric_names(asked: str | Iterable[str]) -> list[str]:
    """Names and sets, in any case, as a list or with commas between them."""
    words = asked.split(",") if isinstance(asked, str) else asked
    words = [word.strip().lower().replace("-", "_") for word in words]
    names = [name for word in words if word for name in SETS.get(word, [word])]
    if unknown := [name for name in names or [""] if name not in METRICS]:
        raise InputError(f"there is no metric {unknown[0]!r}; choose from {', '.join([*METRICS, *SETS])}")
    return list(dict.fromkeys(names))
