"""The outcome of curating: the list that `train` reads, and an account of the hours."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from lrac_deploy.curate.candidates import Candidate, kept, total_seconds
from lrac_deploy.curate.settings import Limits

FORMAT_VERSION = 1
# Our files start with these, and may be replaced.
LIST_MARK = '{"curated_list_version": '
ACCOUNT_MARK = '{"format": "lrac-deploy curation"'


@dataclass(frozen=True)
class Curation:
    limits: Limits
    candidates: list[Candidate]
    notes: list[str]

    def totals(self) -> dict[str, dict[str, dict[str, float]]]:
        """Files and hours by kind, then by outcome: "kept", or a reason, the costliest first."""
        outcomes: dict[str, defaultdict[str, list[Candidate]]] = {}
        for each in self.candidates:
            outcomes.setdefault(each.kind, defaultdict(list, kept=[]))[each.dropped or "kept"].append(each)
        return {
            kind: {
                outcome: {"files": len(files[outcome]), "hours": total_seconds(files[outcome]) / 3600}
                for outcome in sorted(files, key=lambda name: (name != "kept", -total_seconds(files[name])))
            }
            for kind, files in outcomes.items()
        }

    def kept_hours(self) -> dict[str, dict[str, float]]:
        """By sex, and by noise class."""
        hours: dict[str, Any] = {"sex": Counter(), "class": Counter()}
        for each in kept(self.candidates, "speech"):
            hours["sex"][each.sex or "unlabelled"] += each.seconds / 3600
        for each in kept(self.candidates, "noise"):
            hours["class"][each.noise_class or "unlabelled"] += each.seconds / 3600
        return {label: dict(counts.most_common()) for label, counts in hours.items()}

    def manifest_lines(self) -> Iterator[str]:
        for candidate in self.candidates:
            if not candidate.dropped:
                yield json.dumps({"curated_list_version": FORMAT_VERSION} | _entry(candidate)) + "\n"

    def json(self) -> str:
        document = {
            "format": "lrac-deploy curation",
            "format_version": FORMAT_VERSION,
            "limits": {name: limit for name, limit in asdict(self.limits).items() if math.isfinite(limit)},
            "totals": self.totals(),
            "kept_hours": self.kept_hours(),
            "notes": self.notes,
            "dropped": [_entry(candidate) for candidate in self.candidates if candidate.dropped],
        }
        return json.dumps(document) + "\n"


def _entry(candidate: Candidate) -> dict[str, Any]:
    recording = candidate.recording
    fields = {
        "id": recording.id or recording.audio_path,
        "media_kind": candidate.kind,
        "audio_path": recording.audio_path,
        "speaker_id": recording.speaker_id,
        "gender": recording.gender,
        "class": recording.noise_class,
        "class_is_model_labelled": candidate.model_labelled or None,
        "text": recording.text,
        "seconds": round(candidate.seconds, 3),
        "estimated": candidate.estimates and candidate.estimates._asdict(),
        "reason": candidate.dropped,
        "problem": candidate.problem,
    }
    return {name: value for name, value in fields.items() if value is not None}
