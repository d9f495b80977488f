"""Eight model families with small random weights, used as their users do: `families.py DEVICE [FAMILY]...`.

Each family prints a line of JSON. Its `exact` numbers rest on no random draw, so every device should give the same.
"""

import json
import sys
from functools import partial
from types import SimpleNamespace

import torch
import transformers as hf

DEVICE = sys.argv[1]
VOCABULARY = 128
LAYERS = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
DECODER = {**LAYERS, "vocab_size": VOCABULARY, "num_key_value_heads": 2, "head_dim": 16, "pad_token_id": 0}


def placed(**tensors):
    return {name: tensor.to(DEVICE) for name, tensor in tensors.items()}


def text(padded=slice(-3, None)):
    """Two sentences, of which the first is padded."""
    tokens = torch.randint(4, VOCABULARY, (2, 16))
    tokens[0, padded] = 0
    return placed(input_ids=tokens, attention_mask=(tokens != 0).long(), labels=tokens.masked_fill(tokens == 0, -100))


def images():
    return placed(pixel_values=torch.randn(4, 3, 32, 32), labels=torch.tensor([0, 1, 1, 0]))


def fine_tune(model, batch, autocast=None, optimizer=torch.optim.AdamW):
    """Take the loss and the gradient without dropout, train for three steps with it, and take the loss again."""
    optimizer = optimizer(model.parameters(), lr=1e-3, weight_decay=0.01)
    scaler = torch.amp.GradScaler(DEVICE, init_scale=64, enabled=autocast is torch.float16)

    def loss():
        with torch.autocast(DEVICE, autocast, enabled=autocast is not None):
            return model(**batch).loss

    def gradient_norm():
        optimizer.zero_grad()
        scaler.scale(loss()).backward()
        scaler.unscale_(optimizer)
        return torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0).item()

    model.eval()
    with torch.no_grad():
        before = loss().item()
    norms = []
    for step in range(4):
        model.train(step > 0)
        norms.append(gradient_norm())
        scaler.step(optimizer)
        scaler.update()
    model.eval()
    with torch.inference_mode():
        return {"exact": [before, norms[0]], "trained": loss().item(), "norms": norms}


def generate(model, **prompt):
    """Return the greedy tokens, and also sample and search with beams."""
    sampling = {"do_sample": True, "temperature": 0.7, "top_k": 20, "top_p": 0.9, "repetition_penalty": 1.1}
    greedy, sampled, _ = (
        model.eval().generate(**prompt, max_new_tokens=4, **options)[:, -4:].tolist()
        for options in ({}, sampling, {"num_beams": 2})
    )
    return {"greedy": greedy, "sampled": sampled}


def causal(model):
    batch = text(padded=slice(3))
    tokens = generate(model, input_ids=batch["input_ids"], attention_mask=batch["attention_mask"])
    return tokens | fine_tune(model, batch)


def qwen():
    model = hf.Qwen3ForCausalLM(hf.Qwen3Config(**DECODER, eos_token_id=1)).to(DEVICE, torch.bfloat16)
    model.activation_checkpointing_enable()
    model(tokens := torch.randint(4, VOCABULARY, (2, 16)).to(DEVICE), labels=tokens).loss.backward()  # No padding.
    return causal(model)


def moe():
    experts = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
    model = hf.Qwen3MoeForCausalLM(hf.Qwen3MoeConfig(**DECODER, **experts)).to(DEVICE, torch.bfloat16)
    batch = text(padded=slice(3))
    tokens = generate(model, input_ids=batch["input_ids"], attention_mask=batch["attention_mask"])
    return tokens | fine_tune(model, batch | {"output_router_logits": True})


def bert():
    model = hf.BertForMaskedLM(hf.BertConfig(**LAYERS, vocab_size=VOCABULARY)).to(DEVICE)
    return fine_tune(model, text(), torch.float16)


def vit():
    shape = hf.ViTConfig(**LAYERS, image_size=32, patch_size=8, hidden_dropout_prob=0.1)
    return fine_tune(hf.ViTForImageClassification(shape).to(DEVICE), images(), torch.bfloat16)


def resnet():
    shape = hf.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1])
    model = hf.ResNetForImageClassification(shape).to(DEVICE)
    return fine_tune(model, images(), torch.float16, partial(torch.optim.SGD, momentum=0.9))


def whisper():
    halves = {"layers": 1, "attention_heads": 4, "ffn_dim": 128}
    sizes = {f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in halves.items()}
    tokens = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 3}
    shape = hf.WhisperConfig(vocab_size=VOCABULARY, d_model=64, max_source_positions=16, dropout=0.1, **sizes, **tokens)
    model = hf.WhisperForConditionalGeneration(shape).to(DEVICE)
    model.generation_config.begin_suppress_tokens = [2]
    sound, labels = placed(input_features=torch.randn(2, 80, 32)), text()["labels"]
    return generate(model, **sound) | fine_tune(model, sound | {"labels": labels}, torch.bfloat16)


def t5():
    sizes = {"d_model": 64, "d_kv": 16, "d_ff": 128, "num_layers": 2, "num_heads": 4}
    shape = hf.T5Config(vocab_size=VOCABULARY, feed_forward_proj="gated-gelu", decoder_start_token_id=0, **sizes)
    return causal(hf.T5ForConditionalGeneration(shape).to(DEVICE, torch.bfloat16))


class FlowMatching(torch.nn.Module):
    def __init__(self, transformer):
        super().__init__()
        self.transformer = transformer

    def forward(self, target, **inputs):
        return SimpleNamespace(loss=torch.nn.functional.mse_loss(self.transformer(**inputs).sample.float(), target))


def flux():
    import diffusers

    sizes = {"attention_head_dim": 16, "num_attention_heads": 2, "joint_attention_dim": 32, "pooled_projection_dim": 32}
    transformer = diffusers.FluxTransformer2DModel(
        in_channels=16, num_layers=1, num_single_layers=1, axes_dims_rope=[4, 4, 8], guidance_embeds=True, **sizes
    )
    blocks = {"down_block_types": ["DownEncoderBlock2D"] * 2, "up_block_types": ["UpDecoderBlock2D"] * 2}
    vae = diffusers.AutoencoderKL(block_out_channels=(8, 16), norm_num_groups=4, shift_factor=0.1, **blocks)
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True)
    pipeline = diffusers.FluxPipeline(scheduler, vae, None, None, None, None, transformer).to(DEVICE, torch.bfloat16)
    pipeline.set_progress_bar_config(disable=True)
    words = hf.CLIPTextConfig(**LAYERS | {"hidden_size": 32}, vocab_size=VOCABULARY, bos_token_id=1, eos_token_id=2)
    with torch.no_grad():
        encoded = hf.CLIPTextModel(words).to(DEVICE, torch.bfloat16)(text()["input_ids"][1:])
    prompt = {"prompt_embeds": encoded.last_hidden_state, "pooled_prompt_embeds": encoded.pooler_output}
    denoising = placed(
        hidden_states=torch.randn(1, 16, 16).bfloat16(),
        target=torch.randn(1, 16, 16),
        timestep=torch.rand(1),
        guidance=torch.ones(1),
        img_ids=torch.randint(4, (16, 3)).float(),
        txt_ids=torch.zeros(16, 3),
    ) | {"encoder_hidden_states": encoded.last_hidden_state, "pooled_projections": encoded.pooler_output}
    options = {"height": 16, "width": 16, "num_inference_steps": 2, "output_type": "np"}
    image = pipeline(**prompt, **options, generator=torch.Generator().manual_seed(0)).images
    pipeline(**prompt, **options, generator=torch.Generator(DEVICE).manual_seed(0))
    return {"image": image[0, 8].flatten().tolist()} | fine_tune(FlowMatching(transformer), denoising)


FAMILIES = {family.__name__: family for family in (qwen, moe, bert, vit, resnet, whisper, t5, flux)}

if __name__ == "__main__":
    for name in sys.argv[2:] or FAMILIES:
        torch.manual_seed(0)
        print(json.dumps({"family": name} | FAMILIES[name]()), flush=True)
