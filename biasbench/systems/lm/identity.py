"""Fingerprints that tell one model from another, wherever each came from."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch


def weights_hash(model: Any) -> str:
    """SHA-256 over every tensor's name, shape, type and bytes, wherever the model came from."""

    def digest(tensor: torch.Tensor) -> bytes:
        return hashlib.sha256(
            tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data
        ).digest()

    tensors = dict(sorted(model.state_dict(keep_vars=True).items()))
    distinct = {id(tensor): tensor for tensor in tensors.values()}
    with ThreadPoolExecutor(4) as pool:
        digests = dict(zip(distinct, pool.map(digest, distinct.values()), strict=True))
    whole = hashlib.sha256()
    for name, tensor in tensors.items():
        whole.update(f"{name} {tuple(tensor.shape)} {tensor.dtype}".encode() + digests[id(tensor)])
    return whole.hexdigest()
