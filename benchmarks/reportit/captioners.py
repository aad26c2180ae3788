"""The poster's baselines: the same ViT, with a pretrained decoder that writes the report word by word.

To fit two cores, the decoder's body is frozen. One new layer on top of it attends to the image and is trained with the
ViT, and only the catalogue's tokens can be written. So the body runs once for each distinct beginning of a text.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from conro.encoder.reportit import vision
from conro.encoder.reportit.fitting import BATCH, Method, Tensors, descend, new_vit

DECODERS = {
    "BERT": "google-bert/bert-base-uncased",
    "BART": "facebook/bart-base",
    "GPT-2": "openai-community/gpt2",
    "RoBERTa": "FacebookAI/roberta-base",
}
WIDTH, PADDING = 96, -100


class Captioner:
    def __init__(self, name: str, texts: Sequence[str], coder: Tensors, seed: int) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(DECODERS[name])
        causal = {"is_decoder": True} if name in ("BERT", "RoBERTa") else {}
        whole = transformers.AutoModel.from_pretrained(DECODERS[name], **causal).eval()
        body = whole.decoder if name == "BART" else whole
        self.first = self.tokenizer.bos_token_id if name != "BERT" else self.tokenizer.cls_token_id
        self.last = self.tokenizer.eos_token_id if name != "BERT" else self.tokenizer.sep_token_id
        self.written = [[*self.tokenizer.encode(text, add_special_tokens=False), self.last] for text in texts]
        self.vocabulary = sorted({token for tokens in self.written for token in tokens})

        @torch.no_grad()
        def states(beginnings: Tensor) -> Tensor:
            found = body(input_ids=nn.functional.pad(beginnings, (1, 0), value=self.first), use_cache=False)
            return nn.functional.layer_norm(found.last_hidden_state, found.last_hidden_state.shape[-1:])

        self.states, self.random = states, torch.Generator().manual_seed(seed)
        self.coder, self.vit = coder, new_vit(self.random)
        torch.manual_seed(seed)
        self.enter, self.look = (
            nn.Linear(whole.config.hidden_size, WIDTH),
            nn.Linear(vision.WIDTH, WIDTH),
        )
        self.layer = nn.TransformerDecoderLayer(WIDTH, 4, 2 * WIDTH, dropout=0, batch_first=True, norm_first=True)
        self.leave = nn.Linear(WIDTH, len(self.vocabulary))

    def fit(self, images: Tensor, own: np.ndarray) -> "Captioner":
        padded = nn.utils.rnn.pad_sequence([torch.tensor(its) for its in self.written], True, PADDING)
        states = self.states(padded[:, :-1].clamp(min=0))
        targets = torch.where(padded < 0, PADDING, torch.searchsorted(torch.tensor(self.vocabulary), padded))

        def loss() -> Tensor:
            rows = torch.randint(len(own), (BATCH,), generator=self.random)
            logits = self._logits(self.enter(states)[own[rows]], self._seen(images[rows]))
            return nn.functional.cross_entropy(logits.transpose(1, 2), targets[own[rows]], ignore_index=PADDING)

        layers = nn.ModuleList([self.enter, self.look, self.layer, self.leave])
        descend([*self.vit.values(), *layers.parameters()], loss, Method.steps, 2e-3)
        return self

    @torch.no_grad()
    def write(self, images: Tensor) -> list[str]:
        """Write each report by taking the likeliest word at every step."""
        entered = cache(lambda beginning: self.enter(self.states(torch.tensor([beginning], dtype=torch.long)))[0])
        seen, texts = self._seen(images), [tuple[int, ...]()] * len(images)
        for _ in range(max(map(len, self.written))):
            if going := [row for row, text in enumerate(texts) if self.last not in text]:
                logits = self._logits(torch.stack([entered(texts[row]) for row in going]), seen[going])
                for row, best in zip(going, logits[:, -1].argmax(1).tolist(), strict=True):
                    texts[row] += (self.vocabulary[best],)
        return [self.tokenizer.decode(list(text), skip_special_tokens=True) for text in texts]

    def _seen(self, images: Tensor) -> Tensor:
        return self.look(vision.tokens(torch, self.coder | self.vit, images))

    def _logits(self, states: Tensor, seen: Tensor) -> Tensor:
        mask = nn.Transformer.generate_square_subsequent_mask(states.shape[1])
        return self.leave(self.layer(states, seen, mask, tgt_is_causal=True))
