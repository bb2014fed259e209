"""The device, precision and processes that a job trains on."""

import ctypes
import os
import platform
from typing import Any

import accelerate
import torch

from biasbench.errors import UsageError
from biasbench.train.settings import Job

# These shard the weights, which SN, EWC and the saved state all need whole.
_SHARDING = {
    "ACCELERATE_USE_FSDP": "FSDP",
    "ACCELERATE_USE_DEEPSPEED": "DeepSpeed",
    "ACCELERATE_USE_MEGATRON_LM": "Megatron-LM",
    "ACCELERATE_USE_PARALLELISM_CONFIG": "tensor or context parallelism",
}
_PRECISIONS = {"float32": "no", "bfloat16": "bf16"}
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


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
    if device == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return "bf16" if device == "cpu" and native else "no"


def _keep_freed_memory() -> None:
    """glibc hands large blocks back at once, so each step would fault every gradient's pages in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, -1)


def accelerator_for(job: Job) -> Any:
    if job.device not in {None, "auto", "cpu"}:
        raise UsageError("train takes --device auto or cpu. Choose GPUs with CUDA_VISIBLE_DEVICES.")
    _check_launcher()
    # Accelerate joins processes without GPUs only when told to stay on the CPU.
    cpu = job.device == "cpu" or (
        not torch.cuda.is_available() and int(os.environ.get("WORLD_SIZE", "1")) > 1
    )
    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    precision = _PRECISIONS[job.dtype] if job.dtype else fastest_precision("cpu" if cpu else device)
    if cpu or device == "cpu":
        _keep_freed_memory()
    unused = accelerate.DistributedDataParallelKwargs(find_unused_parameters=True)
    return accelerate.Accelerator(cpu=cpu, mixed_precision=precision, kwargs_handlers=[unused])
