"""The number format to train in."""

import torch


def low_precision() -> torch.autocast:
    """bfloat16 is three times as fast where the processor has it, and far slower where it has not."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())
