"""Code in a model that is not the libraries' own: hooks, replaced methods, custom classes and adapters."""

import functools
import hashlib
import inspect
from collections.abc import Hashable, Iterator
from typing import Any, cast

import torch

_LIBRARIES = ("transformers.", "torch.")
_ADAPTER_STATE = ("scaling", "active_adapters", "disable_adapters", "merged")
_DEPTH = 4


def tensor_digest(value: Any) -> bytes:
    """SHA-256 of a state entry, which for a quantised layer may be made of several tensors."""
    if isinstance(value, tuple | list):
        return hashlib.sha256(b"".join(map(tensor_digest, value))).digest()
    if not isinstance(value, torch.Tensor):
        return hashlib.sha256(repr(value).encode()).digest()
    if hasattr(value, "__tensor_flatten__"):
        return tensor_digest([getattr(value, part) for part in value.__tensor_flatten__()[0]])
    dense = value.dequantize() if value.is_quantized else value.detach()
    return hashlib.sha256(dense.cpu().contiguous().view(-1).view(torch.uint8).numpy().data).digest()


def _from_library(thing: Any) -> bool:
    return (getattr(thing, "__module__", None) or "").startswith(_LIBRARIES)


def _replaced_forward(module: Any) -> Any:
    """What stands in for the class's `forward`, if anything but Accelerate's offloading does."""
    forward = getattr(module, "_old_forward", module.forward)
    function = getattr(forward, "__func__", forward)
    return None if function is type(module).forward and _from_library(function) else function


def _patches(model: Any) -> Iterator[tuple[str, Any]]:
    for name, module in model.named_modules():
        if type(module).__module__.startswith("peft."):
            yield name, [getattr(module, key, None) for key in _ADAPTER_STATE]
        elif not _from_library(type(module)):
            yield name, type(module)
        elif (forward := _replaced_forward(module)) is not None:
            yield name, forward
        for hook in (*module._forward_pre_hooks.values(), *module._forward_hooks.values()):
            if not _from_library(hook):
                yield name, hook


def is_stock(model: Any) -> bool:
    """Whether the weights and configuration alone decide the output."""
    return next(_patches(model), None) is None


@functools.lru_cache(256)
def _source(code: Any) -> str:
    try:
        return inspect.getsource(code)
    except (OSError, TypeError):  # typed at a prompt
        plain = [c for c in getattr(code, "co_consts", ()) if not inspect.iscode(c)]
        return repr((getattr(code, "co_code", None) or code.__qualname__, plain))


def _describe(thing: Any, depth: int = _DEPTH) -> Any:
    """Code by its source and the values that it holds on to, such as a steering vector."""
    if thing is None or isinstance(thing, str | int | float):
        return thing
    if isinstance(thing, torch.Tensor):
        return None if thing.is_meta else tensor_digest(thing).hex()
    if hasattr(thing, "tobytes") and not inspect.isclass(thing):
        return hashlib.sha256(thing.tobytes()).hexdigest()
    if inspect.isclass(thing):
        return thing.__qualname__ if _from_library(thing) else _source(cast(Hashable, thing))
    if inspect.isbuiltin(thing):
        return thing.__qualname__
    if depth == 0 or inspect.ismodule(thing):
        return type(thing).__name__
    held: list[Any]
    if inspect.isfunction(thing):
        if thing.__code__.co_filename.startswith(torch.__path__[0]):
            return thing.__qualname__
        variables = inspect.getclosurevars(thing)
        held = [
            _source(thing.__code__),
            thing.__defaults__,
            dict(variables.nonlocals),
            dict(variables.globals),
        ]
    elif inspect.ismethod(thing):
        held = [thing.__func__, thing.__self__]
    elif isinstance(thing, functools.partial):
        held = [thing.func, thing.args, thing.keywords]
    elif isinstance(thing, dict):
        held = [part for pair in thing.items() for part in pair]
    elif isinstance(thing, list | tuple):
        held = list(thing)
    else:
        public = {key: value for key, value in getattr(thing, "__dict__", {}).items() if key != "training"}
        held = [type(thing), public]
    return [_describe(part, depth - 1) for part in held]


def describe_modules(model: Any) -> list[Any]:
    """Each module's class and plain attributes, which code can change behind the configuration's back."""
    described = []
    for name, module in model.named_modules():
        public = {key: value for key, value in vars(module).items() if not key.startswith("_")}
        numbers = {key: value for key, value in public.items() if isinstance(value, int | float)}
        functions = {key: _describe(value) for key, value in public.items() if inspect.isroutine(value)}
        unsaved = [_describe(module._buffers.get(key)) for key in sorted(module._non_persistent_buffers_set)]
        described.append((name, type(module).__name__, numbers, functions, unsaved))
    return described


def describe_patches(model: Any) -> list[Any]:
    return [(name, _describe(patch)) for name, patch in _patches(model)]
