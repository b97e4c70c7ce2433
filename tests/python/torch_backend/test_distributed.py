import copy
import os

import pytest
import torch
import torch.distributed as dist
from torch import nn


def train(rank, store):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    dist.init_process_group("gloo", store=dist.FileStore(store, 2), rank=rank, world_size=2)
    torch.manual_seed(0)
    ours = nn.Sequential(*(layer for _ in range(3) for layer in (nn.Linear(512, 512), nn.GELU())))
    theirs, batches = copy.deepcopy(ours), torch.randn(3, 2, 8, 512)
    # Each layer fills a bucket, which cuts the graph in several.
    shared = torch.compile(nn.parallel.DistributedDataParallel(ours, bucket_cap_mb=1), backend="lanewise")
    for batch in batches:
        shared(batch[rank]).square().mean().backward()
        theirs(batch).square().mean().backward()
    gradients, expected = ([p.grad for p in each.parameters()] for each in (ours, theirs))
    torch.testing.assert_close(gradients, expected, rtol=1e-4, atol=1e-9)
    dist.destroy_process_group()


@pytest.mark.skipif(
    not os.environ.get("LANEWISE_LONG_TESTS"), reason="it starts PyTorch twice; set LANEWISE_LONG_TESTS=1"
)
def test_two_processes_share_eagers_gradients(tmp_path):
    torch.multiprocessing.spawn(train, (str(tmp_path / "store"),), nprocs=2)
