"""A GGUF file's SentencePiece vocabulary as the tokenizers package holds it."""

import gguf
from tokenizers import Tokenizer, models, normalizers


def sentencepiece_tokenizer(path):
    """As Llama 2's tokenizer.json has it: every way to join two tokens into a third is a merge."""
    fields = gguf.GGUFReader(path).fields
    tokens, scores = (fields[f"tokenizer.ggml.{key}"].contents() for key in ("tokens", "scores"))
    ids = {token: index for index, token in enumerate(tokens)}
    pairs = [(token[:cut], token[cut:]) for token in tokens for cut in range(1, len(token))]
    merges = [(left, right) for left, right in pairs if left in ids and right in ids]
    merges.sort(key=lambda pair: -scores[ids["".join(pair)]])
    tokenizer = Tokenizer(models.BPE(ids, merges, unk_token="<unk>", byte_fallback=True))
    steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.add_special_tokens(["<unk>", "<s>", "</s>"])
    return tokenizer
