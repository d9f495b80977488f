"""Forward, backward and an optimizer step: `train.py MODEL DEVICE [STEPS]`. With `INFERENCE` set, only forward.

It prints the seconds by the clock and of the processor, and the peak memory halfway and at the end.
"""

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
    # transformers would ask the simulated torch_npu for fused kernels. The emulator's real one is loaded already.
    sys.modules.setdefault("torch_npu", None)
    import transformers

    if name == "distilgpt2":
        model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
        inputs = {"input_ids": tokens, "labels": tokens}
    else:
        shape = transformers.ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512])
        model = transformers.ResNetForImageClassification(shape)
        inputs = {"pixel_values": torch.randn(2, 3, 64, 64), "labels": torch.tensor([0, 1])}
    if sys.modules["torch_npu"] is None:
        del sys.modules["torch_npu"]
    return model, inputs


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    name, device, *steps = sys.argv[1:]
    model, inputs = build(name)
    if device == "npu":
        import torch_npu  # noqa: F401
    inputs = {key: tensor.to(device) for key, tensor in inputs.items()}
    trains = not os.environ.get("INFERENCE")
    optimizer = torch.optim.AdamW(model.to(device).train(trains).parameters())
    started, processor_started, peaks = time.perf_counter(), time.process_time(), []
    for _ in range(int(*steps or [1])):
        with torch.set_grad_enabled(trains):
            output = model(**inputs)
        if trains:
            getattr(output, "loss", output).backward()
            optimizer.step()
            optimizer.zero_grad()
        peaks.append(peak_megabytes())
    seconds = time.perf_counter() - started, time.process_time() - processor_started
    print("measured", *seconds, peaks[len(peaks) // 2], peaks[-1])
