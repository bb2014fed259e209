"""The state that torch is in while a model is scored: its device, its precision and its silence."""

import contextlib
import importlib
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import torch
import transformers

from biasbench.errors import BiasbenchError, UsageError, brief

# Only CUDA's own allocator has an error type for it. These are the words of the CPU's on Unix and on
# Windows, of cuBLAS and cuDNN, and of MPS.
_OUT_OF_MEMORY = (
    "out of memory",
    "can't allocate memory",
    "not enough memory",
    "_ALLOC_FAILED",
    "Invalid buffer size",
)


def optional_library(module: str, extra: str, reason: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise BiasbenchError(
            f"{reason}, which needs {module} ({brief(error)}). "
            f"Install it with: pip install 'biasbench[{extra}]'"
        ) from error


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Keep the libraries' warnings and progress bars out; what matters in them is checked here."""
    loggers = [logging.getLogger(name) for name in ("transformers", "huggingface_hub", "accelerate")]
    levels = [logger.level for logger in loggers]
    bars = transformers.logging.is_progress_bar_enabled()
    with warnings.catch_warnings(action="ignore"):
        for logger in loggers:
            logger.setLevel(logging.CRITICAL)
        transformers.logging.disable_progress_bar()
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
            if bars:
                transformers.logging.enable_progress_bar()


def choose_device(name: str | None) -> torch.device:
    if name in {None, "auto"}:
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        device = torch.device(str(name))
    except RuntimeError as error:
        raise UsageError(f"Unknown device '{name}'. Use auto, cpu, cuda, cuda:N or mps.") from error
    try:
        torch.zeros(1, device=device).item()
    except Exception as error:
        raise BiasbenchError(
            f"The device {name} is not usable ({brief(error)}). Try --device cpu."
        ) from error
    return device


def same_device(one: torch.device, other: torch.device) -> bool:
    """A device without a number is the current one of its type."""
    current = torch.cuda.current_device() if "cuda" == one.type == other.type else 0
    numbers = {current if device.index is None else device.index for device in (one, other)}
    return one.type == other.type and len(numbers) == 1


def is_dispatched(model: Any) -> bool:
    """Whether Accelerate moves the model's parts or inputs between devices as it runs."""
    return any(hasattr(module, "_hf_hook") for module in model.modules())


def device_of(model: Any) -> torch.device:
    """Where inputs go. An offloaded model's own tensors are nowhere until they are needed."""
    if model.device.type != "meta":
        return model.device
    for module in model.modules():
        hook = getattr(module, "_hf_hook", None)
        for entry in getattr(hook, "hooks", [hook]):
            if (device := getattr(entry, "execution_device", None)) is not None:
                return torch.device(device)
    raise BiasbenchError(
        "The model is on the meta device and has no values. Load its weights before scoring it."
    )


def matmul_precision(device: torch.device) -> str:
    """`highest`, unless the caller has let float32 products use TF32 or bfloat16."""
    if not hasattr(torch.backends, "fp32_precision"):
        return torch.get_float32_matmul_precision()
    # Once this newer setting has been used, the older getter raises.
    backend: Any = torch.backends.cuda if device.type == "cuda" else torch.backends.mkldnn
    setting = backend.matmul.fp32_precision
    return "highest" if setting in {"none", "ieee"} else setting


def is_out_of_memory(error: Exception) -> bool:
    said = any(words in str(error) for words in _OUT_OF_MEMORY)
    return said or isinstance(error, torch.OutOfMemoryError | MemoryError)


@contextlib.contextmanager
def _without_mixed_precision(model: Any) -> Iterator[None]:
    """`Accelerator.prepare` wraps a model's `forward` in an autocast of its own, and keeps the original."""
    attributes = vars(model)
    wrapped = {
        key: attributes[key] for key in ("forward", "_original_forward") if "_original_forward" in attributes
    }
    if wrapped:
        attributes["forward"] = attributes.pop("_original_forward")
    try:
        with torch.autocast(device_of(model).type, enabled=False):
            yield
    finally:
        attributes.update(wrapped)


@contextlib.contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """Turn dropout, gradients and mixed precision off, and hand the model back as it was."""
    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        with torch.no_grad(), _without_mixed_precision(model), quiet():
            yield
    finally:
        for module, training in modes:
            module.training = training
