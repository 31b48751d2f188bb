"""The training loop, the same for every part and for one worker or many."""

import logging
import math
from contextlib import nullcontext
from dataclasses import dataclass
from time import monotonic

import torch
from torch import nn

from vodbench.errors import BadInput
from vodbench.hardware import Device
from vodbench.progress import Progress
from vodbench.training.batches import batches
from vodbench.training.checkpoints import CheckpointFile
from vodbench.training.part import Part, Step

_log = logging.getLogger(__name__)
_MOST_LOADERS = 14


class StoppedTogether(BadInput):
    """Bad input that every worker knows of."""


@dataclass(frozen=True)
class Worker:
    """This process's place among those that train together. With several, torch.distributed is set up."""

    device: Device
    rank: int = 0
    count: int = 1

    @property
    def leads(self) -> bool:
        """One worker reports, validates and writes."""
        return self.rank == 0

    def stop_together(self, fault: BadInput | None) -> None:
        """Raises on every worker if any has a fault. One that stopped alone would leave the others waiting."""
        faults: list[BadInput | None] = [fault]
        if self.count > 1:
            flag = torch.tensor(int(fault is not None), device=self.device.torch_name)
            torch.distributed.all_reduce(flag)
            if flag:
                faults *= self.count
                torch.distributed.all_gather_object(faults, fault)
        if first := next(filter(None, faults), None):
            raise StoppedTogether(str(first))


def fit(part: Part, step: Step, seed: int, checkpoint: CheckpointFile, worker: Worker) -> None:
    device = torch.device(worker.device.torch_name)
    module = part.module.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    dtype = _compute_type(step.precision, worker.device.gpu)
    optimizer, scaler = _optimizer(part, step), torch.amp.GradScaler(device.type, enabled=dtype == torch.float16)
    holders = {"module": module, "optimizer": optimizer, "scaler": scaler}
    first, total = checkpoint.restore(holders), math.ceil(step.epochs * part.sample_count)
    if first and worker.leads:
        _log.info("Resuming at epoch %.2f", first / part.sample_count)
    module = _distributed(module, worker)

    stride = step.batch_size * worker.count
    positions = range(first, total, stride)
    own = range(first + worker.rank * step.batch_size, total + worker.rank * step.batch_size, stride)
    loaders, learner = _share_cores(part, worker.device)
    progress, mean_loss, saved_at = Progress(total, "samples", first), None, monotonic()
    with learner.in_use(tf32=True), progress if worker.leads else nullcontext():
        for position, batch in zip(positions, batches(part, seed, own, step.batch_size, device, loaders), strict=True):
            worker.stop_together(batch if isinstance(batch, BadInput) else None)
            torch.manual_seed(hash((seed, position, worker.rank)))  # for dropout
            for group in optimizer.param_groups:
                group["lr"] = group["lr_scale"] * step.lr_at(position / total)
            with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
                loss = module(batch)
            optimizer.zero_grad()
            scaler.scale(loss).backward()
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(module.parameters(), step.clip_gradients)
            scaler.step(optimizer)
            scaler.update()
            value, epoch = loss.item(), position / part.sample_count
            diverged = BadInput(f"the loss became {value} at epoch {epoch:.2f}; lower 'lr'")
            worker.stop_together(None if math.isfinite(value) else diverged)
            if not worker.leads:
                continue

            done = position + stride
            mean_loss = value if mean_loss is None else 0.95 * mean_loss + 0.05 * value
            progress.note = f"epoch {min(done, total) / part.sample_count:.1f}/{step.epochs:g}, loss {mean_loss:.3f}"
            progress.advance(stride)
            if monotonic() - saved_at >= step.checkpoint_seconds or done >= total:
                checkpoint.save(done, holders)
                saved_at = monotonic()
            if done < total and done * step.validations // total > position * step.validations // total:
                progress.say(describe_validation(part.validate(worker.device), done / part.sample_count))


def _share_cores(part: Part, device: Device) -> tuple[int, Device]:
    """How many processes make samples, and what is left to learn from them."""
    if device.gpu:
        return min(device.threads - 1, _MOST_LOADERS), device
    loaders = min(device.threads // 2, _MOST_LOADERS) if part.has_slow_samples else 0
    return loaders, Device(threads=device.threads - loaders)


def describe_validation(figures: dict[str, float | None], epoch: float) -> str:
    known = [f"{name} {100 * value:.1f}" for name, value in figures.items() if value is not None]
    return f"Validation at epoch {epoch:.3g}: {', '.join(known) or 'nothing was measured'}"


def _compute_type(precision: str, gpu: bool) -> torch.dtype:
    if precision != "auto":
        return {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}[precision]
    if gpu:
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    # Without these instructions, bf16 is emulated and far slower than fp32.
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return torch.bfloat16 if native else torch.float32


def _optimizer(part: Part, step: Step) -> torch.optim.Optimizer:
    scales = {parameter: scale for module, scale in part.lr_scales.items() for parameter in module.parameters()}
    grouped: dict[tuple[float, float], list[nn.Parameter]] = {}
    for parameter in filter(lambda parameter: parameter.requires_grad, part.module.parameters()):
        decay = step.weight_decay if parameter.ndim > 1 else 0.0  # biases and norms have none
        grouped.setdefault((scales.get(parameter, 1.0), decay), []).append(parameter)
    groups = [{"params": held, "lr_scale": scale, "weight_decay": decay} for (scale, decay), held in grouped.items()]
    if step.optimizer == "sgd":
        return torch.optim.SGD(groups, step.lr, step.momentum, foreach=True)
    return torch.optim.AdamW(groups, step.lr, betas=(step.momentum, 0.999), foreach=True)


def _distributed(module: nn.Module, worker: Worker) -> nn.Module:
    if worker.count == 1:
        return module
    if worker.device.gpu:
        from timm.layers import convert_sync_batchnorm  # torch's own drops the activation inside timm's norms

        module = convert_sync_batchnorm(module)
    return nn.parallel.DistributedDataParallel(module)
