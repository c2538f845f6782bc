import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn import functional

from fairbench import Inputs, Records
from fairbench_plugins.methods.matching import memory
from fairbench_plugins.methods.matching.criteria import CausalConvolution
from fairbench_plugins.methods.matching.settings import ComposeSettings


def test_packed_convolution_equals_conv1d_on_each_text():
    torch.manual_seed(0)
    layer, texts = CausalConvolution(5, 4, (1, 3, 7)), [torch.randn(length, 5) for length in (2, 9, 1, 4)]
    torch.nn.init.normal_(layer.bias)
    kernels = layer.taps.weight.view(-1, 4, 5).split([1, 3, 7])
    expected = [
        torch.cat(
            [
                functional.conv1d(functional.pad(text.T, (len(taps) - 1, 0)), taps.flip(0).permute(1, 2, 0))
                for taps in kernels
            ]
        ).T
        for text in texts
    ]
    packed = layer(torch.cat(texts), np.concatenate([np.arange(len(text)) for text in texts]))
    torch.testing.assert_close(packed, torch.cat(expected) + layer.bias)


@pytest.mark.usefixtures("word_encoder")
def test_code_slots_equal_the_recurrence_written_out():
    random = np.random.default_rng(0)
    codes = pd.DataFrame(
        {
            "record": random.integers(1, 5, 60),
            "visit": random.integers(5, size=60),
            "kind": random.choice(["diagnosis", "drug", "procedure"], 60),
            **{level: random.choice(list("abcdefg"), 60) for level in memory.LEVELS},
        }
    )
    nothing = pd.DataFrame(index=range(5))
    raw = Records(patient_ids=np.zeros(5), attributes=nothing, demographics=nothing, codes=codes)
    slots = memory.CodeSlots(codes, ComposeSettings(width=6), "cpu")
    found = slots(slots.read(Inputs(raw=raw), "cpu"), np.array([3, 0, 1]))

    expected = slots.start.detach().repeat(5, 1, 1, 1)
    for (record, _, kind), visit in codes.groupby(["record", "visit", "kind"]):
        for depth, level in enumerate(memory.LEVELS):
            vector = slots.standardise(torch.tensor(memory.embed(list(visit[level])))).mean(0)
            erase, add = slots.erase_and_add(vector).chunk(2)
            slot = record, slots.kinds.get_loc(kind), depth
            expected[slot] = expected[slot].clone() * (1 - erase.sigmoid()) + add.tanh()
    assert found.shape == (3, 12, 6)
    torch.testing.assert_close(found, expected[[3, 0, 1]].flatten(1, 2))


def test_quantity_slots_cope_with_constant_and_empty_columns():
    quantities = pd.DataFrame({"varies": [1.0, 2, np.nan], "constant": 5.0, "empty": np.nan})
    slots = memory.QuantitySlots(quantities, 4)(torch.tensor(quantities.to_numpy(np.float32)), np.arange(3))
    assert slots.isfinite().all()
    assert len(slots[:, 0].unique(dim=0)) == 3
