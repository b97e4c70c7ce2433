"""Kernels in torch.profiler."""

import torch


def kernel_events(function, x):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        for _ in range(3):
            function(x)
    return {event.key: event.count for event in profile.key_averages() if "fused" in event.key}


def test_each_kernel_is_an_event_under_its_name():
    def two_kernels(x):
        return torch.cummax(x.sin().softmax(-1), 0).values.det().tanh()

    compiled, x = torch.compile(two_kernels, backend="lanewise"), torch.randn(64, 64)
    for _ in range(2):
        torch.testing.assert_close(compiled(x), two_kernels(x))
        events = kernel_events(compiled, x)
        assert set(events.values()) == {3}
        assert any("softmax" in name for name in events)
        assert any("tanh" in name for name in events)
