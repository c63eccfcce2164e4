"""Writing an ONNX graph as a run of calls, each of which returns the name of its result."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rbir_fast.encoders.networks.weights import extra

_CONTRIB = "com.microsoft"
_CONTRIB_OPERATORS = {
    "DynamicQuantizeMatMul",
    "FastGelu",
    "Gelu",
    "MatMulIntegerToFloat",
    "MultiHeadAttention",
}
_OPSET, _IR_VERSION = 18, 9


class Graph:
    """Attributes:
    taps: By name, the values whose ranges the 8-bit layers have to know.
    """

    def __init__(self) -> None:
        self.taps: dict[str, str] = {}
        self._onnx = extra("onnx")
        self._graph = self._onnx.GraphProto(name="rbir_fast")

    def input(self, name: str, shape: Sequence[int | str]) -> str:
        self._graph.input.append(self._float_tensor(name, shape))
        return name

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. An input is the name of a value, or else a constant."""
        return self.add_with_results(1, operator, *inputs, **attributes)[0]

    def add_with_results(
        self, count: int, operator: str, *inputs: Any, **attributes: Any
    ) -> list[str]:
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        results = [f"{operator}{len(self._graph.node)}.{number}" for number in range(count)]
        domain = _CONTRIB if operator in _CONTRIB_OPERATORS else ""
        node = self._onnx.helper.make_node(operator, names, results, domain=domain, **attributes)
        self._graph.node.append(node)
        return results

    def serialise(self, outputs: Sequence[str], recipe: str = "") -> bytes:
        """Return the model's file. `recipe` stands in its first bytes."""
        helper = self._onnx.helper
        self._graph.output.extend(self._float_tensor(name, None) for name in outputs)
        opsets: Mapping[str, int] = {"": _OPSET, _CONTRIB: 1}
        model = helper.make_model(
            self._graph,
            opset_imports=[helper.make_opsetid(*pair) for pair in opsets.items()],
            ir_version=_IR_VERSION,
            producer_version=recipe,
        )
        return bytes(model.SerializeToString())

    def _constant(self, values: Any) -> str:
        name = f"constant{len(self._graph.initializer)}"
        self._graph.initializer.append(self._onnx.numpy_helper.from_array(np.asarray(values), name))
        return name

    def _float_tensor(self, name: str, shape: Sequence[int | str] | None) -> Any:
        return self._onnx.helper.make_tensor_value_info(name, self._onnx.TensorProto.FLOAT, shape)
