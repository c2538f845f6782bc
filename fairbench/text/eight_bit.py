"""Runs a BERT encoder on a CPU with eight-bit products, in ONNX Runtime. It imports no torch or transformers.

Each chunk runs alone, on one thread. There is then no padding, and the scale of its activations is its own,
so its vector is the same to the last bit whatever else is embedded.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from joblib import cpu_count
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from fairbench.support.errors import UserError
from fairbench.text.models import CONFIG, loading, model_file
from fairbench.text.tokens import LONGEST_CHUNK, Chunker, keep_case_if_cased

# Processors without VNNI add two products in 16 bits, which larger weights would overflow.
LARGEST_WEIGHT = 64
PLAIN_BERT = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}
TINY = np.finfo(np.float32).tiny
FUSED = "com.microsoft"


class EightBitEncoder:
    def __init__(self, name: str) -> None:
        with loading(name):
            config = json.loads(model_file(name, CONFIG).read_bytes())
            if any(config.get(key, value) != value for key, value in PLAIN_BERT.items()):
                raise UserError(f"Eight-bit precision is for plain BERT models, and {name!r} is not one.")
            tokenizer = Tokenizer.from_file(str(model_file(name, "tokenizer.json")))
            options = json.loads(model_file(name, "tokenizer_config.json").read_bytes())
            stored = load_file(model_file(name, "model.safetensors"))
            weights = {key.removeprefix("bert."): np.asarray(stored[key], np.float32) for key in stored}
            self.words, positions, kinds = (
                weights[f"embeddings.{table}_embeddings.weight"]
                for table in ("word", "position", "token_type")
            )
            self.session = _session(_BertGraph(config, weights).serialised())
        self.positions = positions + kinds[0]
        keep_case_if_cased(tokenizer)
        self.chunker = Chunker(tokenizer, [len(positions), options.get("model_max_length", LONGEST_CHUNK)])

    def run(self, chunks: list[list[int]], pooling: str) -> list[np.ndarray]:
        """Each chunk's rows of vectors: one, unless `pooling` is "tokens"."""

        def vectors(ids: list[int]) -> np.ndarray:
            embedded = self.words[ids] + self.positions[: len(ids)]
            states = self.session.run(None, {"embedded": embedded[None]})[0][0]
            if pooling == "mean":
                return states.mean(axis=0, keepdims=True)
            return states[:1].copy() if pooling == "first" else states

        with ThreadPoolExecutor(cpu_count()) as threads:
            return list(threads.map(vectors, chunks))


def _session(graph: bytes) -> Any:
    # ONNX Runtime reports to its maker unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Its own fusion of a sum and a layer norm is several times slower than the two apart.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # It would keep a memory plan for every length of chunk.
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class _BertGraph:
    """BERT's layers, from `[1, tokens, width]` embeddings to states of that shape. Values go by name."""

    def __init__(self, config: dict[str, Any], weights: dict[str, np.ndarray]) -> None:
        self.config, self.weights = config, weights
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def serialised(self) -> bytes:
        states = self._normalised("embedded", "embeddings.LayerNorm")
        for layer in range(self.config["num_hidden_layers"]):
            states = self._layer(states, f"encoder.layer.{layer}")
        shape: list[int | str] = [1, "tokens", self.config["hidden_size"]]
        first, last = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in ("embedded", states)
        )
        graph = helper.make_graph(self.nodes, "bert", [first], [last], self.constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8).SerializeToString()

    def _layer(self, states: str, name: str) -> str:
        projected = [
            self._linear(states, f"{name}.attention.self.{part}") for part in ("query", "key", "value")
        ]
        heads = self.config["num_attention_heads"]
        attended = self._node("MultiHeadAttention", *projected, num_heads=heads, domain=FUSED)
        mixed = self._linear(attended, f"{name}.attention.output.dense")
        states = self._normalised(self._node("Add", states, mixed), f"{name}.attention.output.LayerNorm")
        widened = self._node(
            "Gelu", self._linear_by_token(states, f"{name}.intermediate.dense"), domain=FUSED
        )
        narrowed = self._linear_by_token(widened, f"{name}.output.dense")
        return self._normalised(self._node("Add", states, narrowed), f"{name}.output.LayerNorm")

    def _normalised(self, values: str, name: str) -> str:
        scale, shift = (self._constant(self.weights[f"{name}.{part}"]) for part in ("weight", "bias"))
        return self._node("LayerNormalization", values, scale, shift, epsilon=self.config["layer_norm_eps"])

    def _linear(self, values: str, name: str) -> str:
        return self._product(values, name, self._constant(self.weights[f"{name}.bias"]))

    def _linear_by_token(self, values: str, name: str) -> str:
        """With a scale for each token, where a few tokens have values that would swamp the others'."""
        largest = self._node("ReduceMax", self._node("Abs", values), axes=[-1])
        size = self._node("Max", largest, self._constant(np.array(TINY)))
        product = self._node("Mul", self._product(self._node("Div", values, size), name), size)
        return self._node("Add", product, self._constant(self.weights[f"{name}.bias"]))

    def _product(self, values: str, name: str, bias: str = "") -> str:
        """Weights are rounded here, with a scale for each output. Activations are rounded as they come."""
        weight = self.weights[f"{name}.weight"]
        scale = np.maximum(np.abs(weight).max(axis=1) / LARGEST_WEIGHT, TINY)
        rounded = np.rint(weight / scale[:, None]).astype(np.int8).T
        matrix, scales = self._constant(rounded), self._constant(scale)
        return self._node("DynamicQuantizeMatMul", values, matrix, scales, "", bias, domain=FUSED)

    def _constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"value_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output
