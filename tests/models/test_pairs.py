"""A pretrained model reads a pair as transformers itself would give it."""

import pyarrow as pa
import pytest
import torch

from easyfirst.data import encoders
from easyfirst.models.pretrained import Transformer


def test_bert_is_told_where_the_second_text_starts(tmp_path):
    transformers = pytest.importorskip("transformers")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "cat", "dog", "sat"]
    tokenizer = transformers.BertTokenizer(vocab={word: number for number, word in enumerate(words)})
    tokenizer.save_pretrained(tmp_path)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.BertConfig(vocab_size=len(words), initializer_range=0.5, **sizes)
    transformers.BertModel(config).save_pretrained(tmp_path)

    model = Transformer(str(tmp_path), num_classes=3).eval()
    for columns in [["a cat sat", "dog"], ["a dog", "cat"]], [["a cat sat", "dog"]]:
        tokens = encoders.pretrained([pa.chunked_array([texts]) for texts in columns], str(tmp_path), 16).inputs
        expected = model.network(**tokenizer(*columns, padding=True, return_tensors="pt")).logits
        torch.testing.assert_close(model(torch.tensor(tokens).long()), expected)
