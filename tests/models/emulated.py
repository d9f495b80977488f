"""Trains a model for three steps on the CPU and on the emulated device, and prints both lists of losses."""

import copy
import json
import sys

import torch

from probes.emulator.ledger import LEDGER
from probes.emulator.start import start


class Small(torch.nn.Module):
    """Attention and pooling have by-products of the vendor's own, and the mask's shape depends on values."""

    def __init__(self):
        super().__init__()
        self.embedding = torch.nn.Embedding(64, 32)
        self.mix = torch.nn.Conv2d(2, 2, 3, padding=1)
        self.norm = torch.nn.BatchNorm2d(2)
        self.head = torch.nn.Linear(8, 64)

    def forward(self, tokens):
        heads = self.embedding(tokens).view(2, 16, 2, 16).transpose(1, 2)
        attended = torch.nn.functional.scaled_dot_product_attention(heads, heads, heads, is_causal=True)
        pooled = torch.nn.functional.max_pool2d(self.norm(self.mix(attended)), (1, 2)).sum(1)
        kept = tokens > 8
        return torch.nn.functional.cross_entropy(self.head(pooled)[kept], tokens[kept])


class Qwen(torch.nn.Module):
    def __init__(self):
        from transformers import Qwen2Config, Qwen2ForCausalLM

        super().__init__()
        sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4, "num_key_value_heads": 2}
        self.model = Qwen2ForCausalLM(Qwen2Config(vocab_size=64, num_hidden_layers=2, **sizes)).bfloat16()

    def forward(self, tokens):
        return self.model(tokens, labels=tokens).loss


def losses(model, tokens, device):
    model, found = copy.deepcopy(model).to(device), []
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2, foreach=True)
    for _ in range(3):
        optimizer.zero_grad()
        (loss := model(tokens.to(device))).backward()
        optimizer.step()
        found.append(loss.item())
    return found


start()
torch.manual_seed(0)
model, tokens = {"small": Small, "qwen": Qwen}[sys.argv[1]](), torch.randint(64, (2, 16))
results = {device: losses(model, tokens, device) for device in ("cpu", "npu")}
kernels = sorted({kernel for _, kernel in LEDGER.record.links})
print(json.dumps(results | {"kernels": kernels, "doubts": LEDGER.record.doubts}))
