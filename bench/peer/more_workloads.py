"""More index-heavy programs, for `versus.py --workloads`: other pads, strides, dtypes, layouts and odd sizes."""

import torch
import torch.nn.functional as F
from registry import registry

WORKLOADS, workload = registry()


@workload("more")
def replicate_pad_f64():
    return lambda x: F.pad(x * 2, (5, 2, 1, 4), mode="replicate"), (torch.randn(2, 9, 83, 91, dtype=torch.float64),)


@workload("more")
def circular_pad():
    return lambda x: F.pad(x, (4, 4, 2, 2), mode="circular") + 1, (torch.randn(1, 24, 97, 101),)


@workload("more")
def avg_pool_strided_bf16():
    return lambda x: F.avg_pool2d(x, 3, 2, 1), (torch.randn(1, 24, 121, 123).bfloat16(),)


@workload("more")
def max_pool_channels_last():
    x = torch.randn(1, 44, 75, 75).contiguous(memory_format=torch.channels_last)
    return lambda x: F.max_pool2d(x, 3, 2, 1), (x,)


@workload("more")
def upsample_nearest_thrice():
    return lambda x: F.interpolate(x, scale_factor=3, mode="nearest").relu(), (torch.randn(1, 14, 45, 47),)


@workload("more")
def upsample_bicubic():
    return lambda x: F.interpolate(x, size=(101, 117), mode="bicubic"), (torch.randn(1, 8, 60, 70),)


@workload("more")
def pixel_unshuffle():
    return lambda x: F.pixel_unshuffle(x, 2) * 0.5, (torch.randn(1, 12, 150, 154),)


@workload("more")
def planes_to_image():
    def f(x):
        return (x.flip(-1).clamp(0, 1) * 255).to(torch.uint8).permute(1, 2, 0).contiguous()

    return f, (torch.rand(3, 301, 333),)


@workload("more")
def clipped_relative_position():
    def f(scores, table):
        n = scores.shape[-1]
        distance = (torch.arange(n)[None, :] - torch.arange(n)[:, None]).clamp(-20, 20) + 20
        return (scores + table[:, distance]).tril(30)

    return f, (torch.randn(6, 211, 211), torch.randn(6, 41))


@workload("more")
def unfold_patches():
    return lambda x: F.unfold(x, 3, padding=1), (torch.randn(1, 10, 57, 59),)
