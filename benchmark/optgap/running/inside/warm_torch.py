"""Importing this loads torch, and what its first optimiser loads, which takes as long again."""

import torch

torch.optim.SGD([torch.zeros(1, requires_grad=True)])
