import importlib.util

import pytest

_without_the_extra = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ("onnx", "onnxruntime", "sentencepiece"))),
    reason='needs the extra: pip install ".[deep]"',
)
needs_models = [pytest.mark.model, _without_the_extra]


@pytest.fixture
def transformers():
    """The reference that our graphs are checked against."""
    torch = pytest.importorskip("torch", reason='needs PyTorch: pip install ".[fit]"')
    with torch.inference_mode():
        yield pytest.importorskip("transformers")
