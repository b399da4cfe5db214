"""The residual vector quantizer, whose codebooks follow moving averages and not gradients."""

from typing import NamedTuple

import torch
from torch import Tensor, distributed, nn

from lrac_deploy.model.config import CodecConfig

BUSY_CODEWORDS = 32


def nearest(vectors: Tensor, codewords: Tensor) -> Tensor:
    distances = torch.addmm(codewords.square().sum(1), vectors.flatten(0, -2), codewords.T, alpha=-2)
    # NumPy's argmin is vectorised, and several times faster on a CPU.
    codes = torch.from_numpy(distances.numpy().argmin(1)) if distances.is_cpu else distances.argmin(1)
    return codes.view(vectors.shape[:-1])


def _from_all_processes(vectors: Tensor) -> Tensor:
    if not distributed.is_initialized():
        return vectors
    parts = [torch.empty_like(vectors) for _ in range(distributed.get_world_size())]
    distributed.all_gather(parts, vectors.contiguous())
    return torch.cat(parts)


class Codebook(nn.Module):
    """Every process sees all the vectors and draws the same random numbers, so all stay in step."""

    inited: Tensor
    cluster_size: Tensor
    embed: Tensor
    embed_avg: Tensor

    def __init__(self, config: CodecConfig) -> None:
        super().__init__()
        settings = config.quantizer_params
        self.decay = settings.quantizer_decay
        self.dead_size = settings.quantizer_threshold_ema_dead_code
        self.spacing = 0.0  # The least distance from a busy codeword, over the codewords' median length.
        self.kmeans_iterations = settings.quantizer_kmeans_iters
        embed = nn.init.kaiming_uniform_(torch.empty(config.bins, config.codebook_dim))
        self.register_buffer("inited", torch.tensor([float(not settings.quantizer_kmeans_init)]))
        self.register_buffer("cluster_size", torch.ones(config.bins))
        self.register_buffer("embed", embed)
        self.register_buffer("embed_avg", embed.clone())

    def start(self, vectors: Tensor) -> None:
        """K-means on the first batch."""
        vectors = _from_all_processes(vectors)
        self.embed.copy_(self._sample(vectors, len(self.embed)))
        for _ in range(max(self.kmeans_iterations, 1)):
            sizes, sums = self._clusters(vectors, nearest(vectors, self.embed))
            self.embed.copy_(torch.where(sizes[:, None] > 0, sums / sizes[:, None], self.embed))
        self.cluster_size.fill_(len(vectors) / len(self.embed))
        self.embed_avg.copy_(self.embed * self.cluster_size[:, None])
        self.inited.fill_(1)

    def update(self, vectors: Tensor, codes: Tensor) -> None:
        vectors, codes = _from_all_processes(vectors), _from_all_processes(codes)
        sizes, sums = self._clusters(vectors, codes)
        self.cluster_size.lerp_(sizes, 1 - self.decay)
        self.embed_avg.lerp_(sums, 1 - self.decay)
        # A small batch cannot give every codeword `dead_size` vectors.
        mean_size = len(vectors) / len(self.embed)
        dead = self.cluster_size < min(self.dead_size, mean_size / 20)
        if self.spacing:
            least = self.spacing * (self.embed - self.embed.mean(0)).norm(dim=1).median()
            dead |= self._crowded(least)
            apart = (vectors - self.embed[codes]).norm(dim=1) > least
            vectors = vectors[apart] if apart.any() else vectors
        self.cluster_size[dead] = mean_size / 4
        self.embed_avg[dead] = self._sample(vectors, int(dead.sum())) * (mean_size / 4)
        self.embed.copy_(self.embed_avg / self.cluster_size[:, None].clamp(min=1e-20))

    def _crowded(self, least: Tensor) -> Tensor:
        """Codewords so near a busier one that rounding would decide between them, as happens in silence."""
        sizes, busy = self.cluster_size.topk(min(BUSY_CODEWORDS, len(self.embed)))
        near = torch.cdist(self.embed[busy], self.embed) < least
        return (near & (self.cluster_size < sizes[:, None])).any(0)

    def _clusters(self, vectors: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        sizes = torch.bincount(codes, minlength=len(self.embed)).float()
        return sizes, torch.zeros_like(self.embed).index_add_(0, codes, vectors)

    @staticmethod
    def _sample(vectors: Tensor, count: int) -> Tensor:
        return vectors[torch.randperm(len(vectors))[torch.arange(count) % len(vectors)]]


class Stage(nn.Module):
    def __init__(self, config: CodecConfig) -> None:
        super().__init__()
        latent, dim = config.latent_dim, config.codebook_dim
        self.project_in = nn.Linear(latent, dim) if dim != latent else nn.Identity()
        self.project_out = nn.Linear(dim, latent) if dim != latent else nn.Identity()
        self._codebook = Codebook(config)


class Quantized(NamedTuple):
    latent: Tensor  # [batch, frames, channels]
    codes: Tensor  # [batch, frames, stages]
    vectors: Tensor  # [batch, frames, stages, codebook dimension]: what each stage was given
    commitment: Tensor


class Quantizer(nn.Module):
    def __init__(self, config: CodecConfig) -> None:
        super().__init__()
        self.stages = [Stage(config) for _ in range(config.stages)]
        self.layers = nn.ModuleList(self.stages)
        self.bypassed = False
        self.differentiable_error = False

    def forward(self, latent: Tensor, stages: Tensor) -> Quantized:
        """Quantizes each crop of [batch, frames, channels] with its own count of stages."""
        residual, total = latent, torch.zeros_like(latent)
        all_codes, all_vectors, commitments = [], [], []
        for index, stage in enumerate(
            self.stages[: None if self.differentiable_error else int(stages.max())]
        ):
            vectors = stage.project_in(residual)
            codes, codewords = self._look_up(stage._codebook, vectors.detach())
            error = codewords - vectors
            passed = error.detach()
            if self.differentiable_error:  # The encoder learns what a large error costs.
                length = (error.square().sum(-1, keepdim=True) + 1e-8).sqrt()
                passed = passed * (length / length.detach())
            restored = stage.project_out(vectors + passed if self.training else codewords)
            residual = residual - (restored if self.differentiable_error else restored.detach())
            total = total + restored * (index < stages)[:, None, None]
            all_codes.append(codes)
            all_vectors.append(vectors)
            commitments.append(error.square().mean())
        commitment = torch.stack(commitments).mean()
        return Quantized(total, torch.stack(all_codes, 2), torch.stack(all_vectors, 2), commitment)

    def decode(self, codes: Tensor) -> Tensor:
        stages = zip(self.stages, codes.unbind(-1), strict=False)
        return torch.stack([stage.project_out(stage._codebook.embed[code]) for stage, code in stages]).sum(0)

    def _look_up(self, codebook: Codebook, vectors: Tensor) -> tuple[Tensor, Tensor]:
        if self.bypassed and self.training:
            return vectors.new_zeros(vectors.shape[:-1], dtype=torch.long), vectors
        if self.training and not codebook.inited:
            codebook.start(vectors.flatten(0, 1))
        codes = nearest(vectors, codebook.embed)
        codewords = codebook.embed[codes]
        if self.training:
            codebook.update(vectors.flatten(0, 1), codes.flatten())
        return codes, codewords
