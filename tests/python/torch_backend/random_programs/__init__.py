"""Seeded random PyTorch programs, whose compiled results are compared with eager's. See docs/testing.md."""
