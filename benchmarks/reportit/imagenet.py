"""A ViT pretrained on ImageNet, at the images' own size. All but its last block is frozen, and run once."""

from copy import deepcopy

import torch
import transformers
from torch import Tensor, nn

from conro.encoder.reportit.detection import Encoder, applied

NAME = "google/vit-base-patch16-224"


class ImageNetViT:
    def __init__(self) -> None:
        self._model = transformers.ViTModel.from_pretrained(NAME, add_pooling_layer=False).eval()
        *self._early, self._last = next(part for part in self._model.modules() if isinstance(part, nn.ModuleList))

    def early(self, images: Tensor) -> Tensor:
        def run(part: Tensor) -> Tensor:
            x = self._model.embeddings(part, interpolate_pos_encoding=True)
            for block in self._early:
                x = block(x)
            return x

        return torch.from_numpy(applied(run, (images - images.mean()) / images.std() / 2))

    def last(self) -> tuple[Encoder, list[Tensor]]:
        """Return a copy of the last block, which maps what `early` gives to the class token, and its tensors."""
        block = deepcopy(self._last)
        return lambda x: self._model.layernorm(block(x))[:, 0], list(block.parameters())
