"""The model-based metrics. Whisper and Audiobox have their true weights; the rest are small and random."""

import json
import sys
from functools import partial
from importlib.metadata import PackageNotFoundError

import numpy as np
import pytest
import torch
import yaml
from evaluating import RATE, hiss, utterance, write
from needs import missing

from lrac_deploy import CodedFolder, Dataset, InputError, Uncoded, evaluate_codecs
from lrac_deploy.cli.main import main
from lrac_deploy.evaluate.clap import Clap
from lrac_deploy.evaluate.clips import read_clip
from lrac_deploy.evaluate.judges.emotions import Emotion2vec
from lrac_deploy.evaluate.judges.quality import Audiobox, Sheet
from lrac_deploy.evaluate.judges.words import Whisper
from lrac_deploy.evaluate.weights import Unavailable, importing

WHISPER = "openai/whisper-tiny"
SMALL = {"encoder_layers": 1, "encoder_ffn_embed_dim": 32, "conv_pos": 4}
SMALL["conv_feature_layers"] = "[(16, 10, 5)] + [(16, 3, 2)] * 4 + [(16, 2, 2)] * 2"


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def without_lazy_modules():
    """SpeechBrain's raise when Hypothesis, in a later test, asks every module for its file."""
    yield
    for name, module in list(sys.modules.items()):
        if type(module).__module__ == "speechbrain.utils.importutils":
            del sys.modules[name]


@pytest.fixture
def evaluate(tmp_path):
    """Two clips, uncoded and under hiss."""
    clips = {"angry-1.wav": utterance(0), "sad-2.wav": utterance(5)}
    write(tmp_path / "speech", clips)
    write(tmp_path / "hiss", {name: hiss(clip, 0.05) for name, clip in clips.items()})

    def groups(metrics, models, **labels):
        data, systems = Dataset(tmp_path / "speech", **labels), [Uncoded(), CodedFolder(tmp_path / "hiss")]
        return evaluate_codecs(data, systems, metrics, models, tmp_path / "cache", workers=1).groups

    return groups


def need(module):
    try:
        with importing():
            __import__(module)
    except Unavailable as reason:
        missing(str(reason))


def found(judge, source=None):
    try:
        return judge.find(source)
    except Unavailable as reason:
        missing(str(reason))


def heard(file):
    return torch.from_numpy(read_clip(file, RATE)[0])[None]


def test_what_cannot_be_had_is_not_measured(tmp_path, monkeypatch, capsys):
    def without_funasr(package):
        if package == "funasr":
            raise PackageNotFoundError(package)
        return "1"

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("lrac_deploy.evaluate.judges.base.version", without_funasr)
    monkeypatch.setattr(Sheet, "default_source", (tmp_path / "absent").as_uri())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setitem(sys.modules, "speechbrain.lobes.features", None)
    speech = str(write(tmp_path / "speech", {"1.wav": utterance(0)}))
    command = ["evaluate", speech, "--coded", speech, "--workers", "1", "--json", "-", "--metrics"]
    assert main([*command, "lrac,eer,emotion_drift", "--model", f"ecapa={tmp_path}"]) == 0
    document = json.loads(capsys.readouterr().out)
    reasons = document["not_measured"]
    assert list(document["mean"]) == ["pesq"] and len(reasons) == 7
    assert all(
        "did not give" in reasons[name] for name in ("utmos", "scoreq_ref", "sheet_ssqa", "audiobox_ce")
    )
    assert "--trials" in reasons["eer"] and "is not installed" in reasons["speaker_drift"]
    assert "funasr is not installed; it is in the extra `emotion`" in reasons["emotion_drift"]
    assert main([*command, "utmos"]) == 1


def test_whisper_counts_errors_over_the_corpus_or_else_drift(evaluate, tmp_path):
    whisper = found(Whisper, WHISPER)
    assert whisper.word_errors("Mr. Grey's colour is 2", "MISTER GREY'S COLOR IS TWO").value == 0
    uncoded, hissed = evaluate("wer", {"whisper": WHISPER})
    assert "no transcripts" in hissed.not_measured["wer"]
    assert uncoded.mean == {"word_drift": 0} and hissed.mean["word_drift"] > 0
    write(tmp_path, {"text": "angry-1 THE LAST TRAIN TO THE COASTLINE\nsad-2 zebra\n"})
    uncoded, _ = evaluate("wer", {"whisper": WHISPER}, transcripts=tmp_path / "text")
    first, second = (file.scores["wer"] for file in uncoded.files)
    assert first == 0 and second >= 300 and uncoded.mean["wer"] == pytest.approx(second / 7)


def test_audiobox_equals_its_library_without_the_padding():
    judge = found(Audiobox)
    need("audiobox_aesthetics.infer")
    from audiobox_aesthetics.infer import initialize_predictor

    listen, clip = judge.load(), utterance(0)[:20011]
    (wanted,) = initialize_predictor().forward([{"path": torch.from_numpy(clip)[None], "sample_rate": RATE}])
    assert listen(clip) == pytest.approx(wanted["CE"], abs=1e-3)
    assert listen(hiss(clip, 0.05)) < wanted["CE"] - 0.5


def test_utmos_and_scoreq_equal_their_libraries_and_follow_their_weights(evaluate, tmp_path, monkeypatch):
    need("scoreq_pytorch")
    from scoreq_pytorch import scoreq_torch
    from utmos_pytorch import utmos_torch

    for library in scoreq_torch, utmos_torch:
        monkeypatch.setattr(library, "Wav2Vec2Config", partial(library.Wav2Vec2Config, **SMALL))
    models = {"scoreq": tmp_path, "utmos": tmp_path / "utmos.pt"}
    scoreq = tmp_path / "scoreq_natural_ref_state_dict.pt"
    torch.save(utmos_torch.UTMOSModel().state_dict(), models["utmos"])
    for _ in range(2):
        torch.save(state := scoreq_torch.SCOREQModel("ref").model.state_dict(), scoreq)
        uncoded, hissed = evaluate("scoreq_ref,utmos", models)
        file = hissed.files[0]
        wanted = scoreq_torch.SCOREQScoreTorch(str(scoreq), mode="ref").score(
            heard(file.coded), heard(file.reference)
        )
        assert file.scores["scoreq_ref"] == pytest.approx(wanted.item(), abs=1e-5)
        assert uncoded.mean["scoreq_ref"] == 0
    wanted = utmos_torch.UTMOSScoreTorch(str(models["utmos"])).score(heard(file.coded))
    assert file.scores["utmos"] == pytest.approx(wanted.item(), abs=1e-5)
    torch.save(dict(list(state.items())[:5]), scoreq)
    with pytest.raises(InputError, match="it lacks"):
        evaluate("scoreq_ref", models)


class Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_sheet_is_fetched_once_and_never_unpickled(evaluate, tmp_path, monkeypatch):
    need("scoreq_pytorch")
    from scoreq_pytorch import wav2vec2

    monkeypatch.setattr(wav2vec2, "Wav2Vec2Config", partial(wav2vec2.Wav2Vec2Config, **SMALL))
    encoder = wav2vec2.Wav2Vec2Model(wav2vec2.Wav2Vec2Config()).eval()
    first, last = torch.nn.Linear(768, 64), torch.nn.Linear(64, 1)
    parts = {"ssl_model.upstream.model.": encoder, "mean_net_dnn.net.0.": first, "mean_net_dnn.net.3.": last}
    release = tmp_path / "release.pkl"
    torch.save(
        {k: v for name, part in parts.items() for k, v in part.state_dict(prefix=name).items()}, release
    )
    monkeypatch.setattr(Sheet, "default_source", release.as_uri())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    file = evaluate("sheet_ssqa", {})[1].files[0]
    frames = 3 + 2 * last(first(encoder(heard(file.coded))[0]).relu()).tanh().flatten()
    assert file.scores["sheet_ssqa"] == pytest.approx(
        torch.cat([frames, frames[-1:]]).mean().item(), abs=1e-5
    )

    torch.save(Planted(tmp_path / "ran"), release)
    assert evaluate("sheet_ssqa", {})[1].files[0] == file
    with pytest.raises(InputError, match="does not hold SHEET's weights"):
        evaluate("sheet_ssqa", {"sheet": release})
    assert not (tmp_path / "ran").exists()


def test_speakers_give_an_error_rate_on_trials_or_else_drift(evaluate, tmp_path):
    need("speechbrain.lobes.features")
    from speechbrain.lobes.features import Fbank
    from speechbrain.lobes.models.ECAPA_TDNN import ECAPA_TDNN
    from speechbrain.processing.features import InputNormalization

    model = ECAPA_TDNN(80, lin_neurons=16, channels=[32, 32, 32, 32, 96]).eval()
    torch.save(model.state_dict(), tmp_path / "embedding_model.ckpt")
    file = evaluate("eer", {"ecapa": tmp_path})[1].files[0]
    normalise = InputNormalization(norm_type="sentence", std_norm=False)
    pair = [
        model(normalise(Fbank(n_mels=80)(heard(x)), torch.ones(1)))[0] for x in (file.coded, file.reference)
    ]
    assert file.scores == {
        "speaker_drift": pytest.approx(1 - torch.cosine_similarity(*pair).item(), abs=1e-5)
    }

    for verdicts, wanted in ("10", 0), ("01", 100):
        trials = "{} sad-2.wav sad-2.wav\n{} sad-2.wav angry-1.wav\n1 sad-2.wav absent.wav".format(*verdicts)
        group = evaluate("eer", {"ecapa": tmp_path}, trials=write(tmp_path, {"trials": trials}) / "trials")[1]
        assert group.mean == {"eer": wanted} and group.scored == {"eer": 2}


def emotion2vec_config(layers="[(16, 10, 5)] + [(16, 8, 8)] * 2"):
    """The published `model_conf`, made small."""
    audio = {"feature_encoder_spec": layers, "extractor_mode": "layer_norm", "decoder": None}
    audio |= {"conv_pos_depth": 1, "conv_pos_width": 5, "conv_pos_groups": 2, "conv_pos_pre_ln": False}
    audio |= {"prenet_depth": 1, "model_depth": 1, "num_extra_tokens": 2, "num_alibi_heads": 2}
    audio |= dict.fromkeys(["use_alibi_encoder", "learned_alibi_scale", "learned_alibi_scale_per_head"], True)
    audio |= dict.fromkeys(["learned_alibi", "learned_alibi_scale_per_layer", "init_extra_token_zero"], False)
    paths = {"start_drop_path_rate": 0.0, "end_drop_path_rate": 0.0}
    audio |= paths | {
        "prenet_layerdrop": 0.0,
        "prenet_dropout": 0.0,
        "local_grad_mult": 1.0,
        "alibi_scale": 1.0,
    }
    config = {"embed_dim": 16, "depth": 1, "num_heads": 2, "mlp_ratio": 2.0, "normalize": True}
    dropouts = [
        "encoder_dropout",
        "attention_dropout",
        "activation_dropout",
        "post_mlp_drop",
        "dropout_input",
    ]
    config |= paths | dict.fromkeys(dropouts, 0.1) | {"norm_eps": 1e-5, "norm_affine": True}
    return config | {"layer_norm_first": False, "modalities": {"audio": audio}}


def test_emotions_equal_funasrs_and_its_config_runs_no_code(evaluate, tmp_path):
    need("funasr.models.emotion2vec.model")
    from funasr.models.emotion2vec.model import Emotion2vec as Model
    from funasr.tokenizer.char_tokenizer import CharTokenizer

    tokens, config = ["生气/angry", "unuse_0", "难过/sad", "<unk>"], emotion2vec_config()
    model = Model(model_conf=config, vocab_size=len(tokens)).eval()
    model.proj.bias.data[2] += 3
    state = {
        key if key.startswith("proj") else f"d2v_model.{key}": x for key, x in model.state_dict().items()
    }
    write(tmp_path, {"config.yaml": yaml.safe_dump({"model_conf": config}), "tokens.txt": "\n".join(tokens)})
    torch.save({"model": state}, tmp_path / "model.pt")
    with torch.no_grad():
        (wanted,), _ = model.inference(
            [utterance(0)], key=["clip"], tokenizer=CharTokenizer(token_list=tokens), device="cpu"
        )
    answer = Emotion2vec.find(tmp_path).load()(utterance(0))
    assert answer == pytest.approx(
        dict(zip(["angry", "sad", "<unk>"], wanted["scores"], strict=True)), abs=1e-5
    )
    uncoded, hissed = evaluate("emotion_accuracy,emotion_drift", {"emotion2vec": tmp_path})
    assert uncoded.mean == {"emotion_accuracy": 50, "emotion_drift": 0} and hissed.mean["emotion_drift"] > 0

    config = emotion2vec_config(f"open('{tmp_path}/ran', 'w')")
    write(tmp_path, {"config.yaml": yaml.safe_dump({"model_conf": config})})
    with pytest.raises(InputError, match="not a list of layers"):
        evaluate("emotion_drift", {"emotion2vec": tmp_path})
    assert not (tmp_path / "ran").exists()


def save_small_clap(folder):
    from transformers import ClapConfig, ClapFeatureExtractor, ClapModel, ClapProcessor, RobertaTokenizer

    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "Ġ", *"abcdefghijklmnopqrstuvwxyz"]
    tokenizer = RobertaTokenizer({token: number for number, token in enumerate(tokens)}, [])
    text = {"vocab_size": len(tokens), "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    audio = {
        "patch_embeds_hidden_size": 8,
        "hidden_size": 64,
        "depths": [1] * 4,
        "num_attention_heads": [1] * 4,
    }
    model = ClapModel(ClapConfig(text_config=text, audio_config=audio, projection_dim=16)).eval()
    processor = ClapProcessor(ClapFeatureExtractor(truncation="rand_trunc"), tokenizer)
    for part in model, processor:
        part.save_pretrained(folder)
    return model, processor


def test_clap_equals_its_library_and_names_events(evaluate, tmp_path):
    need("transformers")
    model, processor = save_small_clap(tmp_path / "clap")
    clap, classes = Clap(tmp_path / "clap"), ["dog", "sea_waves"]
    prompts = ["this is the sound of dog", "this is the sound of sea waves"]
    inputs = processor(
        text=prompts, audio=utterance(0), sampling_rate=48000, padding=True, return_tensors="pt"
    )
    wanted = model(**inputs).logits_per_audio.softmax(1)[0].tolist()
    assert clap.probabilities(utterance(0), 48000, classes) == pytest.approx(wanted, abs=1e-4)
    long = np.tile(utterance(0), 8)
    assert np.array_equal(clap.embed(long, RATE), clap.embed(long, RATE))

    events = write(tmp_path, {"events": "angry-1.wav dog\nsad-2.wav sea_waves"}) / "events"
    uncoded, hissed = evaluate("event_accuracy,event_drift", {"clap": tmp_path / "clap"}, events=events)
    for number, file in enumerate(hissed.files):
        likeliest = clap.probabilities(*read_clip(file.coded), classes).argmax()
        assert file.scores["event_accuracy"] == 100 * (likeliest == number)
    assert uncoded.mean["event_drift"] < 1e-9 < hissed.mean["event_drift"]
