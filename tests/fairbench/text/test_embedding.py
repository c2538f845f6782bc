import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from huggingface_hub import constants
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel, BertTokenizerFast

from fairbench import UserError
from fairbench.text import check_model, embed, embed_tokens, load_model, model_identity

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
WORDS = ["pain", "fever", "calm", "wound"]
NOTES = [
    "Calm overnight.",
    "",
    "Fever and wound pain, " * 9,
    "Pain controlled.",
    "No fever since noon today.",
]


@pytest.fixture
def tiny(tmp_path):
    """An encoder that takes 10 tokens: 8 words between its two special tokens."""
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "vocab.txt").write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]))
    BertTokenizerFast.from_pretrained(folder).save_pretrained(folder)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=9, max_position_embeddings=10, **sizes)).save_pretrained(folder)
    return folder


def test_vectors_match_transformers_run_on_each_text_alone():
    tokenizer, model = AutoTokenizer.from_pretrained(MINILM), AutoModel.from_pretrained(MINILM)
    with torch.no_grad():
        states = [model(**tokenizer(note, return_tensors="pt"))[0][0].numpy() for note in NOTES]
    means = embed(NOTES, MINILM, "mean", "cpu")
    assert means.dtype == np.float32
    np.testing.assert_allclose(means, [state.mean(0) for state in states], atol=1e-5)
    np.testing.assert_allclose(embed(NOTES, MINILM, "first", "cpu"), [s[0] for s in states], atol=1e-5)
    for tokens, state in zip(embed_tokens(NOTES, MINILM, "cpu"), states, strict=True):
        np.testing.assert_allclose(tokens, state, atol=2e-5)


def test_a_vector_does_not_depend_on_the_other_texts(monkeypatch, tmp_path):
    together = embed(NOTES, MINILM, "mean", "cpu")
    monkeypatch.setenv("FAIRBENCH_CACHE", str(tmp_path))
    np.testing.assert_allclose(embed(NOTES[3:4], MINILM, "mean", "cpu"), together[3:4], atol=1e-6)


def test_eight_bit_vectors_are_close_to_full_ones(case_notes):
    notes = [*NOTES, *case_notes[:4], " ".join(case_notes[:5])]
    for pooling in ("mean", "first"):
        full, rounded = (embed(notes, MINILM, pooling, "cpu", precision) for precision in ("full", "int8"))
        cosines = (full * rounded).sum(1) / np.linalg.norm(full, axis=1) / np.linalg.norm(rounded, axis=1)
        assert 0.98 < cosines.min() < 1


def test_an_eight_bit_vector_is_the_same_in_any_company_and_needs_no_torch_or_network(tmp_path):
    together = embed(NOTES, MINILM, "mean", "cpu", "int8")
    script = (
        "import sys; from fairbench.text import embed;"
        f"print(embed({NOTES[3:4]}, {MINILM!r}, 'mean', 'cpu', 'int8').tobytes().hex());"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    environment = {**os.environ, "FAIRBENCH_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    alone = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert alone.strip() == together[3].tobytes().hex()


def test_eight_bits_chunk_a_long_text_as_full_precision_does(tiny):
    full, rounded = (embed(["pain fever " * 9, ""], str(tiny), "mean", "cpu", p) for p in ("full", "int8"))
    np.testing.assert_allclose(rounded, full, atol=0.01)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: rewrite_config(folder, hidden_act="relu"), "plain BERT models"),
        (lambda folder: rewrite_config(folder, num_hidden_layers=2), "Cannot load"),
        (lambda folder: (folder / "model.safetensors").write_text("cut off"), "Cannot load"),
    ],
)
def test_a_model_that_eight_bits_do_not_suit_is_refused(tiny, damage, message):
    damage(tiny)
    with pytest.raises(UserError, match=message):
        embed(["pain"], str(tiny), "mean", "cpu", "int8")


@pytest.mark.parametrize("precision", ["full", "int8"])
def test_case_is_kept_only_where_the_vocabulary_has_it(tiny, precision):
    lower, capitals = embed(["pain", "PAIN"], str(tiny), "mean", "cpu", precision)
    np.testing.assert_allclose(lower, capitals, atol=1e-6)
    for name in ("vocab.txt", "tokenizer.json"):
        (tiny / name).write_text((tiny / name).read_text().replace("wound", "PAIN"))
    assert AutoTokenizer.from_pretrained(tiny).tokenize("PAIN") == ["pain"]
    assert load_model(str(tiny), "encoding", "cpu")[0].tokenize("PAIN pain") == ["PAIN", "pain"]
    lower, capitals = embed(["pain", "PAIN"], str(tiny), "mean", "cpu", precision)
    assert not np.allclose(lower, capitals, atol=1e-3)


def test_a_cached_call_needs_no_torch_and_no_network(monkeypatch):
    embed(NOTES, MINILM, "mean", "cpu")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    script = (
        f"import sys; from fairbench.text import embed; embed({NOTES}, {MINILM!r}, 'mean', 'cpu');"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_long_text_is_the_weighted_mean_of_its_chunks(tiny):
    head, tail = "pain " * 8, "fever calm"
    whole, first, second = embed([head + tail, head, tail], str(tiny), "mean", "cpu")
    np.testing.assert_allclose(whole, (10 * first + 4 * second) / 14, atol=1e-6)


def test_texts_past_the_cap_are_counted_even_when_cached(tiny, capsys):
    for _ in range(2):
        embed(["pain " * 512, "pain " * 513, "calm \ud800"], str(tiny), "mean", "cpu")
        assert "1 of 3 texts run past 64 chunks" in capsys.readouterr().err


def test_no_texts(tiny):
    assert embed([], str(tiny), "mean", "cpu").shape == (0, 8)
    assert embed_tokens([], str(tiny), "cpu") == []


def test_new_weights_in_the_same_folder_give_new_vectors(tiny):
    identity, before = model_identity(str(tiny)), embed(["pain"], str(tiny), "mean", "cpu")
    BertModel(BertConfig.from_pretrained(tiny)).save_pretrained(tiny)
    assert model_identity(str(tiny)) != identity
    assert tiny.name not in identity
    assert not np.allclose(embed(["pain"], str(tiny), "mean", "cpu"), before)


def test_loading_is_silent_and_leaves_the_random_state(tiny, capfd):
    capfd.readouterr()
    state = torch.get_rng_state()
    load_model(str(tiny), "encoding", "cpu")
    assert capfd.readouterr() == ("", "")
    assert torch.equal(state, torch.get_rng_state())


def rewrite_config(folder, **changes):
    BertConfig.from_pretrained(folder, **changes).save_pretrained(folder)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "no model folder"),
        (lambda folder: (folder / "config.json").unlink(), "has no config.json"),
        (lambda folder: (folder / "model.safetensors").unlink(), "Cannot load"),
        (lambda folder: (folder / "model.safetensors").write_text("cut off"), "Cannot load"),
        (
            lambda folder: [(folder / name).unlink() for name in ("vocab.txt", "tokenizer.json")],
            "Cannot load",
        ),
        (lambda folder: rewrite_config(folder, num_hidden_layers=2), "lack weights"),
    ],
)
def test_a_broken_model_is_an_error_never_a_substitute(tiny, damage, message):
    damage(tiny)
    with pytest.raises(UserError, match=message):
        embed(["pain"], str(tiny), "mean", "cpu")


def test_a_models_own_code_is_never_run(tiny):
    (tiny / "own.py").write_text(f"open({str(tiny / 'ran')!r}, 'w')")
    classes = '{"AutoConfig": "own.Config", "AutoModel": "own.Model"}'
    (tiny / "config.json").write_text(f'{{"model_type": "own", "auto_map": {classes}}}')
    with pytest.raises(UserError, match="Cannot load"):
        load_model(str(tiny), "encoding", "cpu")
    assert not (tiny / "ran").exists()


@pytest.mark.parametrize("name", ["owner/absent-model", "not a name", ""])
def test_a_model_that_cannot_be_had_names_the_cures(monkeypatch, name):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match=r"hub name.*hf auth login.*folder"):
        check_model(name)
