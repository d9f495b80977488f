"""Forward, backward and an optimizer step: `train.py MODEL DEVICE [STEPS]`. Prints the seconds and the peak memory."""

import os
import resource
import sys
import time

import torch
from torch import nn


class Small(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.norm, self.mixer = nn.Embedding(11, 8), nn.LayerNorm(8), nn.Conv1d(8, 8, 3)

    def forward(self, tokens):
        hidden = self.mixer(self.norm(self.embedding(tokens)).transpose(1, 2)).tanh()
        return torch.softmax(hidden.cumsum(-1), 1).sin().mean()


def build(name):
    """The model, and its inputs."""
    torch.manual_seed(0)
    tokens = torch.randint(11, (4, int(os.environ.get("TOKENS", 128))))
    if name == "small":
        return Small(), {"tokens": tokens}
    sys.modules["torch_npu"] = None  # or transformers would ask the simulated one for fused kernels
    import transformers

    if name == "distilgpt2":
        model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
        inputs = {"input_ids": tokens, "labels": tokens}
    else:
        shape = transformers.ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512])
        model = transformers.ResNetForImageClassification(shape)
        inputs = {"pixel_values": torch.randn(2, 3, 64, 64), "labels": torch.tensor([0, 1])}
    del sys.modules["torch_npu"]
    return model, inputs


if __name__ == "__main__":
    name, device, *steps = sys.argv[1:]
    model, inputs = build(name)
    if device == "npu":
        import torch_npu  # noqa: F401
    inputs = {key: tensor.to(device) for key, tensor in inputs.items()}
    optimizer = torch.optim.AdamW(model.to(device).train().parameters())
    started = time.perf_counter()
    for _ in range(int(*steps or [1])):
        output = model(**inputs)
        getattr(output, "loss", output).backward()
        optimizer.step()
        optimizer.zero_grad()
    print("measured", time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
