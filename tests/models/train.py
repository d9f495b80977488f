"""Forward, backward and an optimizer step: `train.py MODEL DEVICE [STEPS]`. Prints the seconds and the peak memory."""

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


def build(name, device):
    """The model, and a function that gives its loss."""
    torch.manual_seed(0)
    tokens, images, labels = torch.randint(11, (4, 128)), torch.randn(2, 3, 64, 64), torch.tensor([0, 1])
    tokens, images, labels = (tensor.to(device) for tensor in (tokens, images, labels))
    if name == "small":
        return (model := Small()), lambda: model(tokens)
    import transformers

    if name == "distilgpt2":
        model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
        return model, lambda: model(tokens, labels=tokens).loss
    shape = transformers.ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512])
    return (model := transformers.ResNetForImageClassification(shape)), lambda: model(images, labels=labels).loss


if __name__ == "__main__":
    name, device, *steps = sys.argv[1:]
    if device == "npu":
        import torch_npu  # noqa: F401
    model, loss = build(name, device)
    optimizer = torch.optim.AdamW(model.to(device).train().parameters())
    started = time.perf_counter()
    for _ in range(int(*steps or [1])):
        loss().backward()
        optimizer.step()
        optimizer.zero_grad()
    print("measured", time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
