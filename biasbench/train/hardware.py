"""Choose the device and the precision for training, and check the launcher's settings."""

import os
from typing import Any

import accelerate
import torch

from biasbench.errors import UsageError
from biasbench.systems.backends.runtime import quiet

# These split the weights between processes, but penalties on the weights and the saved state need them whole.
_SHARDING = {
    "ACCELERATE_USE_FSDP": "FSDP",
    "ACCELERATE_USE_DEEPSPEED": "DeepSpeed",
    "ACCELERATE_USE_MEGATRON_LM": "Megatron-LM",
    "ACCELERATE_USE_PARALLELISM_CONFIG": "tensor or context parallelism",
}
_PRECISIONS = {"float32": "no", "bfloat16": "bf16"}


def _check_launcher() -> None:
    for variable, name in _SHARDING.items():
        if accelerate.utils.parse_flag_from_env(variable):
            raise UsageError(
                f"Accelerate is set up for {name}, and train needs the whole model on each process. "
                "Launch it with --multi_gpu, or with another Accelerate configuration."
            )
    if (steps := os.environ.get("ACCELERATE_GRADIENT_ACCUMULATION_STEPS", "1")) != "1":
        raise UsageError(
            f"Accelerate is set to accumulate gradients over {steps} steps, which would change the recipe. "
            "Launch it with --gradient_accumulation_steps 1, and set --batch-size instead."
        )


def fastest_precision(device: str) -> str:
    """Find the fastest mixed precision that the hardware supports natively.

    Args:
        device: "cuda", "mps" or "cpu".

    Returns:
        Accelerate's name for it: "bf16", "fp16", or "no" for plain float32.
    """
    if device == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return "bf16" if device == "cpu" and native else "no"


@quiet()
def make_accelerator(device: str | None, dtype: str | None) -> Any:
    """Set up Accelerate for this process.

    Args:
        device: "cpu", or else "auto" or None to use a GPU if there is one.
        dtype: "float32" or "bfloat16", or None for the fastest precision that the device has.

    Returns:
        An `accelerate.Accelerator`.

    Raises:
        UsageError: The device is not one of those, or the launcher was set to shard the model or to
            accumulate gradients.
    """
    if device not in {None, "auto", "cpu"}:
        raise UsageError("train takes --device auto or cpu. Choose GPUs with CUDA_VISIBLE_DEVICES.")
    _check_launcher()
    # Without GPUs, Accelerate connects several processes only if it is told to use the CPU.
    cpu = device == "cpu" or (not torch.cuda.is_available() and int(os.environ.get("WORLD_SIZE", "1")) > 1)
    best = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    precision = _PRECISIONS[dtype] if dtype else fastest_precision("cpu" if cpu else best)
    unused = accelerate.DistributedDataParallelKwargs(find_unused_parameters=True)
    return accelerate.Accelerator(cpu=cpu, mixed_precision=precision, kwargs_handlers=[unused])
