"""The state that torch is in while a model is scored: its device, its precision and its silence."""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import torch
import transformers

from biasbench.errors import BiasbenchError, UsageError, brief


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


@contextlib.contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """Turn dropout and gradients off, and hand the model back as it was."""
    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        with torch.no_grad(), torch.autocast(model.device.type, enabled=False), quiet():
            yield
    finally:
        for module, training in modes:
            module.training = training
