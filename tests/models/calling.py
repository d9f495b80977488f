"""Runs small models with random weights: `calling.py DEVICE NAME...`. All their tensors are on that device."""

import sys

import torch
from torch import nn
from torch.nn import functional

SIZES = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 1, "num_attention_heads": 4}


def train(model, loss):
    optimizer = torch.optim.AdamW(model.parameters(), foreach=True)
    loss.backward()
    optimizer.step()


def small():
    """It needs no library, and has indices, masks, views, in-place calls and ignored targets."""
    layers = nn.ModuleList([nn.Embedding(50, 16), nn.LayerNorm(16), nn.Conv1d(16, 16, 3, padding=1), nn.Linear(16, 50)])
    embedding, norm, mixer, head = layers
    tokens = torch.randint(50, (4, 12))
    hidden = mixer(norm(embedding(tokens)).transpose(1, 2)).tanh().transpose(1, 2)
    scores = (hidden @ hidden.transpose(1, 2)).masked_fill(~torch.ones(12, 12).tril().bool(), -torch.inf)
    hidden = functional.gelu(scores.softmax(-1) @ hidden) + hidden.cumsum(1).sin()
    weights, chosen = hidden.topk(3)
    hidden = hidden + torch.zeros_like(hidden).scatter_(-1, chosen, weights.sigmoid())
    targets = tokens.clone()
    targets[:, :2] = -100
    train(layers, functional.cross_entropy(head(hidden)[:, :-1].flatten(0, 1), targets[:, 1:].flatten()))


def qwen():
    config = transformers.Qwen3Config(vocab_size=128, num_key_value_heads=2, head_dim=8, pad_token_id=0, **SIZES)
    model, tokens = transformers.Qwen3ForCausalLM(config).bfloat16().eval(), torch.randint(2, 128, (2, 5))
    mask = torch.ones_like(tokens)
    mask[0, 0] = 0
    sampling = {"do_sample": True, "top_k": 5, "top_p": 0.9, "repetition_penalty": 1.1}
    model.generate(tokens, attention_mask=mask, max_new_tokens=3, **sampling)


def moe():
    experts = {"moe_intermediate_size": 16, "num_experts": 4, "num_experts_per_tok": 2}
    config = transformers.Qwen3MoeConfig(vocab_size=128, num_key_value_heads=2, head_dim=8, **experts, **SIZES)
    model, tokens = transformers.Qwen3MoeForCausalLM(config).bfloat16(), torch.randint(2, 128, (2, 8))
    model.set_experts_implementation("eager")  # The default needs an integer `histc`, which the CPU lacks.
    train(model, model(tokens, labels=tokens).loss)


def bert():
    model = transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=64, **SIZES))
    tokens = torch.randint(64, (2, 9))
    train(model, model(tokens, attention_mask=tokens > 8, labels=tokens.masked_fill(tokens > 30, -100)).loss)


def vit():
    model = transformers.ViTForImageClassification(transformers.ViTConfig(image_size=16, patch_size=4, **SIZES))
    train(model, model(torch.randn(2, 3, 16, 16), labels=torch.tensor([0, 1])).loss)


def resnet():
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], layer_type="basic")
    model = transformers.ResNetForImageClassification(config)
    train(model, model(torch.randn(2, 3, 32, 32), labels=torch.tensor([0, 1])).loss)


def whisper():
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    sizes = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    ids = dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"), 0)
    config = transformers.WhisperConfig(vocab_size=64, d_model=16, max_source_positions=10, **sizes, **ids)
    model = transformers.WhisperForConditionalGeneration(config)
    train(model, model(torch.randn(2, 80, 20), labels=torch.randint(64, (2, 5))).loss)


def t5():
    config = transformers.T5Config(vocab_size=64, d_model=16, d_kv=4, d_ff=32, num_layers=1, decoder_start_token_id=0)
    model, tokens = transformers.T5ForConditionalGeneration(config), torch.randint(64, (2, 12))
    train(model, model(tokens, labels=tokens).loss)


def flux():
    sizes = {"num_layers": 1, "num_single_layers": 1, "attention_head_dim": 16, "num_attention_heads": 2}
    sizes |= {"joint_attention_dim": 32, "pooled_projection_dim": 32, "axes_dims_rope": [4, 4, 8]}
    transformer = diffusers.FluxTransformer2DModel(patch_size=1, in_channels=4, **sizes).bfloat16()
    coder = diffusers.AutoencoderKL(block_out_channels=(4,), latent_channels=1, norm_num_groups=1, shift_factor=0.1)
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler()
    pipeline = diffusers.FluxPipeline(scheduler, coder.bfloat16(), None, None, None, None, transformer)
    prompt = {"prompt_embeds": torch.randn(1, 4, 32).bfloat16(), "pooled_prompt_embeds": torch.randn(1, 32).bfloat16()}
    pipeline(**prompt, height=8, width=8, num_inference_steps=2, output_type="pt")


if __name__ == "__main__":
    device, *names = sys.argv[1:]
    if device == "npu":
        import torch_npu  # noqa: F401
    sys.modules["torch_npu"] = None  # Otherwise the libraries would ask the simulated one for fused kernels.
    if names != ["small"]:
        import transformers
    if "flux" in names:
        import diffusers
    torch.manual_seed(0)
    with torch.device(device):
        for name in names:
            globals()[name]()
