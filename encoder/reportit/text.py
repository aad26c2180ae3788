"""The pretrained text encoder. Only training needs it."""

from collections.abc import Callable, Sequence

import numpy as np

from conro.sessionizer.errors import ConroError, InputError

#: From texts to a vector for each.
Embed = Callable[[Sequence[str]], np.ndarray]


def text_encoder(name: str) -> Embed:
    """`name` is a model on Hugging Face, or a folder. Its weights must be safetensors, and it brings no code."""
    try:
        import transformers
    except ImportError:
        raise InputError("--reportit needs the extra `reportit`: in a clone, pip install '.[reportit]'") from None
    import torch

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = transformers.AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False).eval()
    except (OSError, ValueError) as error:
        raise ConroError(
            f"the text model {name} cannot be loaded ({str(error).splitlines()[0]}). Fetch it elsewhere, "
            "with `hf download NAME --local-dir FOLDER`, and give that folder as the setting text_model"
        ) from error

    @torch.no_grad()
    def embed(texts: Sequence[str]) -> np.ndarray:
        batch = tokenizer(list(texts), padding=True, truncation=True, return_tensors="pt")
        mask = batch["attention_mask"][..., None]
        return ((model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1)).numpy()

    return embed
