import numpy as np
import pytest
import torch

from fairbench import UserError
from fairbench_plugins.generators.llm_paraphrase import LlmSettings, create, writer
from fairbench_plugins.generators.llm_paraphrase.paraphraser import PREAMBLE

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
NOTES = ["Mild cough since yesterday.", "The wound is clean and dry."]


def paraphraser(**settings):
    return create(LlmSettings(model=MODEL, **settings))


@pytest.fixture(scope="module")
def loaded():
    return writer.load_model(MODEL, "writing", "cpu")


@pytest.fixture
def loads(loaded, monkeypatch):
    """Loads the model once for the module, and lists each request for it."""
    requests = []
    monkeypatch.setattr(writer, "load_model", lambda *request: requests.append(request) or loaded)
    return requests


def test_replies_are_new_text_stored_and_independent_of_the_batch(loads, empty_cache, monkeypatch, tmp_path):
    replies = paraphraser().rewrite(NOTES, seed=0, device="cpu")
    assert any(replies)
    assert not any("Please paraphrase" in reply or "<|im_" in reply for reply in replies)

    generator = paraphraser()
    notes = generator.generate(["", *NOTES], seed=0, device="cpu")
    assert len(loads) == 1
    assert notes[0] == ""
    assert generator.report()["fallback"] == np.mean([a == b for a, b in zip(NOTES, notes[1:], strict=True)])

    monkeypatch.setenv("FAIRBENCH_CACHE", str(tmp_path / "other"))
    assert paraphraser().rewrite(NOTES[1:], seed=0, device="cpu") == replies[1:]


def test_a_model_that_is_not_for_chat_is_refused(loaded, loads, monkeypatch):
    monkeypatch.setattr(loaded[0], "chat_template", None)
    with pytest.raises(UserError, match="no chat template"):
        paraphraser().generate(["A new note."], seed=0, device="cpu")


def test_a_passage_beyond_the_context_is_refused(loads):
    with pytest.raises(UserError, match="passage_characters"):
        paraphraser(passage_characters=20_000).generate(["1" * 9000], seed=0, device="cpu")


@pytest.mark.parametrize("note", ["Pain is 3.5 of 10. " * 40, "word " * 200, "x" * 350, "short"])
def test_passages_are_short_and_join_up_to_the_note(note):
    passages = paraphraser(passage_characters=100).split(note)
    assert "".join(passages) == note
    assert max(map(len, passages)) <= 100
    assert "." not in note or all(passage.strip().endswith("10.") for passage in passages)


def test_the_sampler_follows_the_tempered_softmax():
    scores = torch.tensor([[1.0, 0.0, -1.0]]).repeat(4000, 1)
    chosen = writer.RowSampler(range(4000), 0.5)(None, scores).argmax(1)
    np.testing.assert_allclose(chosen.bincount() / 4000, (scores[0] / 0.5).softmax(0), atol=0.02)


def test_the_models_opening_remark_is_dropped_but_not_a_heading():
    assert PREAMBLE.sub("", "Sure! Here is the paraphrased note:\n\nPlan:\nRest.") == "Plan:\nRest."
    assert PREAMBLE.sub("", "There is pain in:\nthe hip.") == "There is pain in:\nthe hip."
