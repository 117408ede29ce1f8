"""Watch one real call of a function, backward pass included, and assemble what it does."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from neuroplay.kit.tape.assembly import Addresses, Assembly, Tape, Unsupported, Value
from neuroplay.kit.tape.lowering import RULES

Function = Callable[..., Sequence[Tensor]]
PLACEMENT = {"dtype", "layout", "device", "pin_memory", "memory_format"}  # the result's dtype is checked instead


class Recorder(TorchDispatchMode):
    """Each storage has a twin that holds addresses. Views, and changes in place, then need no rules of their own."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.assembly = Assembly()
        self.twins: dict[int, tuple[Tensor, Addresses]] = {}  # the tensor is kept, so that its storage is not reused

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # nothing here is compiled, and importing Dynamo takes a second

    def addresses(self, tensor: Tensor) -> Addresses:
        if (known := self.twins.get(tensor.untyped_storage().data_ptr())) is None:
            raise Unsupported("a tensor that is not one of the function's arguments")
        twin = known[1][tensor.storage_offset() :]
        return np.lib.stride_tricks.as_strided(twin, tensor.shape, [8 * stride for stride in tensor.stride()])

    def bind(self, tensor: Tensor, value: Value) -> None:
        if tensor.dtype not in (torch.float32, torch.bool) or not tensor.numel():
            raise Unsupported(f"a tensor of {tensor.numel()} {tensor.dtype}")
        storage = tensor.untyped_storage()
        self.twins.setdefault(
            storage.data_ptr(), (tensor, np.zeros(storage.nbytes() // tensor.element_size(), np.int64))
        )
        self.addresses(tensor)[...] = value.at

    def value(self, argument: Any) -> Any:
        if isinstance(argument, list | tuple):
            return [self.value(item) for item in argument]
        return Value(self.assembly, self.addresses(argument).copy()) if isinstance(argument, Tensor) else argument

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Mapping[str, Any] | None = None) -> Any:
        name, _, overload = str(func).removeprefix("aten.").partition(".")
        if func.is_view or name == "_unsafe_view":
            return func(*args, **kwargs or {})
        if name == "zeros":
            self.bind(result := func(*args, **kwargs or {}), self.assembly.constant(0))
            return result
        rule = RULES.get(f"{name.removesuffix('_')}.{overload}".removesuffix(".default"))
        options = {key: self.value(option) for key, option in (kwargs or {}).items() if key not in PLACEMENT}
        if rule is None or options.keys() - {"alpha"}:
            raise Unsupported(f"{func} {list(options)}")
        value = rule(*self.value(args), **options)
        self.bind(result := func(*args, **kwargs or {}), value)
        return result


def record(function: Function, row: Tensor, carried: Sequence[Tensor], fixed: Sequence[Tensor]) -> Tape:
    """The tape of `function(row, *carried, *fixed)`, which gives the next `carried`. Its inputs lie first in memory."""
    recorder, inputs = Recorder(), [tensor.detach().clone() for tensor in (row, *carried, *fixed)]
    values = [recorder.assembly.allocate(*tensor.shape) for tensor in inputs]
    for tensor, value in zip(inputs, values, strict=True):
        recorder.bind(tensor, value)
    with recorder:
        results = function(*inputs)
    return recorder.assembly.finish(values[1 : 1 + len(carried)], recorder.value(results))
