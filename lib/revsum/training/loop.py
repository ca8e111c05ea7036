"""One stage of training: some epochs over some products, keeping the epoch that validates best."""

import math
import random
from collections.abc import Sequence
from typing import Any

import torch
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup

from revsum.config import Stage, Train
from revsum.training.batches import Product, summed_loss


def run_stage(
    model: Any, stage: Stage, settings: Train, products: list[Product], validation: list[Product], max_steps: int | None
) -> dict[str, Any]:
    """Trains `model` in place, and returns a record of what was done."""
    size, order = settings.products_per_step, random.Random(settings.seed)
    epochs = [_batches(order.sample(products, len(products)), size) for _ in range(stage.epochs)]
    steps = min(sum(map(len, epochs)), max_steps or 10**18)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, lr=stage.learning_rate, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, steps // 20, steps)
    perplexities: list[float] = []
    best, done = None, 0
    with tqdm(total=steps, desc=stage.name, unit="step", mininterval=1) as bar:
        for batches in epochs[: math.ceil(steps / len(epochs[0]))]:
            model.train()
            for batch in batches[: steps - done]:
                with _autocast(model):
                    loss, tokens = summed_loss(model, batch)
                torch.autograd.backward(loss / tokens)
                torch.nn.utils.clip_grad_norm_(weights, 1.0)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
                done += 1
                bar.set_postfix(loss=f"{loss.item() / tokens:.2f}", refresh=False)
                bar.update()
            if validation:
                perplexities.append(perplexity(model, validation))
                bar.write(f"{stage.name}: validation perplexity {perplexities[-1]:.2f} after {done} steps")
                if perplexities[-1] == min(perplexities):
                    best = [weight.detach().clone() for weight in weights]
    for weight, kept in zip(weights, best or (), strict=False):
        weight.data.copy_(kept)
    return {**stage.model_dump(), "products": len(products), "steps": done, "validation_perplexity": perplexities}


@torch.no_grad()
def perplexity(model: Any, products: Sequence[Product]) -> float:
    model.eval()
    with _autocast(model):
        losses = [summed_loss(model, batch) for batch in _batches(products, 2)]
    return math.exp(sum(loss.item() for loss, _ in losses) / sum(tokens for _, tokens in losses))


def _batches(products: Sequence[Product], size: int) -> list[Sequence[Product]]:
    return [products[start : start + size] for start in range(0, len(products), size)]


def _autocast(model: Any) -> torch.autocast:
    return torch.autocast(model.device.type, torch.bfloat16, enabled=model.dtype == torch.bfloat16)
