"""More dense programs, for `versus.py --workloads`: other activations, norms, losses and reductions."""

import torch
import torch.nn.functional as F
from registry import registry

WORKLOADS, workload = registry()


@workload("more_dense")
def capped_softmax():
    return lambda x: (30 * torch.tanh(x / 30)).softmax(-1), (torch.randn(6, 150, 301),)


@workload("more_dense")
def instance_norm_leaky():
    return lambda x: F.leaky_relu(F.instance_norm(x), 0.2), (torch.randn(2, 40, 57, 57),)


@workload("more_dense")
def head_rms_norm():
    return lambda x, weight: F.rms_norm(x, (80,), weight, 1e-6), (torch.randn(200, 16, 80), torch.randn(80))


@workload("more_dense")
def quick_gelu_f16():
    return lambda x: x * torch.sigmoid(1.702 * x), (torch.randn(150, 2000).half(),)


@workload("more_dense")
def softmax_backward():
    return lambda grad, y: y * (grad - (grad * y).sum(-1, keepdim=True)), (torch.randn(600, 333), torch.rand(600, 333))


@workload("more_dense")
def focal_loss():
    def f(logits, target):
        p = logits.sigmoid()
        right = p * target + (1 - p) * (1 - target)
        return (-((1 - right) ** 2) * right.log()).mean()

    return f, (torch.randn(2500, 91), (torch.rand(2500, 91) < 0.1).float())


@workload("more_dense")
def entropy():
    return lambda x: -(x.softmax(-1) * x.log_softmax(-1)).sum(-1), (torch.randn(48, 6000),)


@workload("more_dense")
def gru_cell():
    def f(inputs, hidden, state):
        (a, b, c), (d, e, g) = inputs.chunk(3, 1), hidden.chunk(3, 1)
        new = torch.tanh(c + torch.sigmoid(a + d) * g)
        return new + torch.sigmoid(b + e) * (state - new)

    return f, (torch.randn(96, 1500), torch.randn(96, 1500), torch.randn(96, 500))


@workload("more_dense")
def gaussian_kernel_f64():
    def f(a, b):
        return torch.exp(-0.5 * (a[:, None] - b[None, :]) ** 2).mean(-1)

    return f, (torch.randn(300, dtype=torch.float64), torch.randn(450, dtype=torch.float64))


@workload("more_dense")
def row_extremes():
    return lambda x: (x.amin(-1), x.amax(-1)), (torch.randn(700, 450),)


@workload("more_dense")
def standardize_columns():
    return lambda x: (x - x.mean(0)) / (x.std(0) + 1e-6), (torch.randn(900, 260),)


@workload("more_dense")
def momentum_step():
    def f(weight, grad, velocity):
        velocity.mul_(0.9).add_(grad + 1e-4 * weight)
        return weight.sub_(velocity, alpha=0.01)

    return f, tuple(torch.randn(150_000) for _ in range(3))
