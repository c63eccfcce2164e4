"""SigLIP 2 (Tschannen et al. 2025): a tower for pictures and one for text, with one space."""

from typing import Any

from rbir_fast.encoders.networks.graph import Graph
from rbir_fast.encoders.networks.sessions import Tower, once, weights_of
from rbir_fast.encoders.networks.transformer import Affine, Builder, Layer, Ranges
from rbir_fast.encoders.networks.weights import WEIGHTS, Published, Weights, extra
from rbir_fast.kernels.arrays import F32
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


def text_inputs(text: str, folder: str | None) -> dict[str, F32]:
    """Look up the tokens here, so that their table of 786 MB stays on disk."""
    tokens = tokeniser(folder).encode(text.lower())
    if len(tokens) > MOST_TOKENS:
        raise LimitError(
            f"the text is too long: it has {len(tokens)} tokens, and the model reads "
            f"{MOST_TOKENS}, which is about 50 English words"
        )
    padded = [*tokens, _END] + [_PADDING] * (MOST_TOKENS - len(tokens))
    table = weights_of(MODEL, folder)["text_model.embeddings.token_embedding.weight"]
    return {"tokens": table[padded][None]}


@once
def tokeniser(folder: str | None) -> Any:
    content = MODEL.file(_TOKENISER, folder).read_bytes()
    return extra("sentencepiece").SentencePieceProcessor(model_proto=content)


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


TEXT = Tower("siglip-text", MODEL, _text_tower)
