"""Passes in bfloat16, which are two to four times as fast where the hardware has it, and slower where it has not."""

import functools

import torch

from bonspiel.envs.kernels.numba_internals import processor_features


def precision(bfloat16: bool, device_type: str = "cpu") -> torch.autocast:
    """It holds for the present thread. Threads would share torch's cache of converted weights, so that is off."""
    is_on = bfloat16 and _computes_in_bfloat16(device_type)
    return torch.autocast(device_type if is_on else "cpu", torch.bfloat16, enabled=is_on, cache_enabled=False)


@functools.cache
def _computes_in_bfloat16(device_type: str) -> bool:
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device_type == "cpu" and "+avx512bf16" in processor_features()
