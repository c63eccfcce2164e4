"""SigLIP 2 (Tschannen et al. 2025): a tower for pictures and one for text, with one space."""

import unicodedata
from typing import Any

import numpy as np

from rbir_fast.encoders.networks.graph import Graph
from rbir_fast.encoders.networks.sessions import Tower, once, weights_of
from rbir_fast.encoders.networks.transformer import Affine, Builder, Layer, Ranges, patches_of
from rbir_fast.encoders.networks.weights import WEIGHTS, Published, Weights, extra
from rbir_fast.kernels.arrays import F32, U8
from rbir_fast.model.errors import LimitError

_TOKENISER = "tokenizer.model"
MODEL = Published(
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    {
        WEIGHTS: "1cc85ef1480af8f499fd40d43a3a0d1c4e98a1ee25adaec08379562a9dd313e4",
        _TOKENISER: "61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2",
    },
)
WIDTH, PATCH, GRID = 768, 16, 14
_LAYERS, _HEADS, _TOKENS = 12, 12, 64
_PADDING, _END = 0, 1
MOST_TOKENS = _TOKENS - 1


def image_inputs(pixels: U8) -> dict[str, F32]:
    """Take a picture of GRID x GRID patches."""
    return {"patches": patches_of(pixels / np.float32(127.5) - 1, PATCH)}


def tokens_of(text: str, folder: str | None) -> list[int]:
    plain = unicodedata.normalize("NFC", " ".join(text.lower().split()))
    tokens: list[int] = tokeniser(folder).encode(plain.encode(errors="replace"))
    if len(tokens) > MOST_TOKENS:
        raise LimitError(
            f"the text is too long: it has {len(tokens)} tokens, and the model reads "
            f"{MOST_TOKENS}, which is about 50 English words"
        )
    return tokens


def text_inputs(text: str, folder: str | None) -> dict[str, F32]:
    """Look up the tokens here, so that their table of 786 MB stays on disk."""
    tokens = tokens_of(text, folder)
    padded = [*tokens, _END] + [_PADDING] * (MOST_TOKENS - len(tokens))
    table = weights_of(MODEL, folder)["text_model.embeddings.token_embedding.weight"]
    return {"tokens": table[padded][None]}


@once
def tokeniser(folder: str | None) -> Any:
    content = MODEL.file(_TOKENISER, folder).read_bytes()
    return extra("sentencepiece").SentencePieceProcessor(model_proto=content)


def _image_tower(graph: Graph, weights: Weights, ranges: Ranges | None) -> list[str]:
    """Gives the patches' tokens, and the dot products of their directions."""
    builder, own = Builder(graph, ranges, "FastGelu"), "vision_model.embeddings"
    embed = Affine.of_patches(weights, f"{own}.patch_embedding")
    embed = embed._replace(bias=embed.bias + weights[f"{own}.position_embedding.weight"])
    x = builder.in_float(graph.input("patches", (1, GRID**2, 3 * PATCH**2)), embed)
    x = _layers(builder, x, weights, "vision_model")
    tokens = builder.norm(x, Affine.read(weights, "vision_model.post_layernorm"))
    units = graph.add("LpNormalization", tokens)
    return [tokens, graph.add("MatMul", units, graph.add("Transpose", units, perm=[0, 2, 1]))]


def _head(graph: Graph, weights: Weights, ranges: Ranges | None) -> list[str]:
    """Gives the picture's vector, and then one for each row of weights on the patches.

    The picture's is the model's own: a fixed query attends to the patches. For a region, the
    given weights take the place of that attention.
    """
    builder, own = Builder(graph, ranges, "FastGelu"), "vision_model.head"
    tokens = graph.input("tokens", (1, GRID**2, WIDTH))
    query, key, value = np.split(weights[f"{own}.attention.in_proj_weight"], 3)
    query_bias, _, value_bias = np.split(weights[f"{own}.attention.in_proj_bias"], 3)
    query = np.einsum("oi,i->o", query, weights[f"{own}.probe"][0, 0]) + query_bias
    asked = (query[:, None] * key).reshape(_HEADS, -1, WIDTH).sum(axis=1) / (WIDTH / _HEADS) ** 0.5
    logits = graph.add("Transpose", graph.add("MatMul", tokens, asked.T), perm=[0, 2, 1])
    cover = graph.input("cover", (1, "regions", GRID**2))
    pooled = graph.add("Concat", graph.add("Softmax", logits), cover, axis=1)
    values = builder.in_float(graph.add("MatMul", pooled, tokens), Affine(value.T, value_bias))
    by_head = graph.add("Slice", values, [0], [_HEADS], [1])
    own_part = np.eye(_HEADS, dtype=np.float32).repeat(WIDTH // _HEADS, axis=1)
    whole = graph.add("ReduceSum", graph.add("Mul", by_head, own_part), [1])
    x = graph.add("Concat", whole, graph.add("Slice", values, [_HEADS], [2**31], [1]), axis=1)
    x = builder.in_float(x, Affine.read(weights, f"{own}.attention.out_proj"))
    mlp = (Affine.read(weights, f"{own}.{name}") for name in ("layernorm", "mlp.fc1", "mlp.fc2"))
    return [graph.add("Add", x, builder.mlp("head", x, *mlp))]


def _text_tower(graph: Graph, weights: Weights, ranges: Ranges | None) -> list[str]:
    builder, x = Builder(graph, ranges, "FastGelu"), graph.input("tokens", (1, _TOKENS, WIDTH))
    x = graph.add("Add", x, weights["text_model.embeddings.position_embedding.weight"])
    last = graph.add("Gather", _layers(builder, x, weights, "text_model"), _TOKENS - 1, axis=1)
    last = builder.norm(last, Affine.read(weights, "text_model.final_layer_norm"))
    return [builder.in_float(last, Affine.read(weights, "text_model.head"))]


def _layers(builder: Builder, x: str, weights: Weights, tower: str) -> str:
    attention = [f"self_attn.{part}_proj" for part in "qkv"]
    parts = ["layer_norm1"], attention, ["self_attn.out_proj"], ["layer_norm2"]
    for number in range(_LAYERS):
        own = f"{tower}.encoder.layers.{number}"
        layers = (
            Affine.read(weights, *(f"{own}.{name}" for name in names))
            for names in (*parts, ["mlp.fc1"], ["mlp.fc2"])
        )
        x = builder.layer(str(number), x, Layer(*layers))
    return x


IMAGE = Tower("siglip-image", MODEL, _image_tower)
HEAD = Tower("siglip-head", MODEL, _head, small=True)
TEXT = Tower("siglip-text", MODEL, _text_tower)
