"""An encoder's features are those that its own library would give. Every model here is tiny, and has random weights."""

import json

import numpy as np
import pyarrow as pa
import pytest
import torch
from PIL import Image

from easyfirst.data.encoders import embedding
from easyfirst.data.pixels import ImageFormat, from_array
from easyfirst.messages import InputError

transformers = pytest.importorskip("transformers")

CPU = torch.device("cpu")
TINY = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
VISION = TINY | {"image_size": 32, "patch_size": 8}
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "query", ":", "red", "green", "sky", "grass", "is"]
TEXT = TINY | {"vocab_size": len(WORDS), "max_position_embeddings": 12}
SPECIAL_IDS = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
TEXTS = ["sky is red", "grass", "green grass is green"]
PICTURES = np.random.default_rng(0).integers(256, size=(3, 40, 56, 3), dtype=np.uint8)
SQUARE = {"height": 32, "width": 32}


@pytest.fixture(autouse=True)
def in_float32(monkeypatch):
    monkeypatch.setattr(embedding, "choose_precision", lambda *_, **__: "float32")
    with torch.no_grad():
        yield


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return str(folder)


def tokenizer(**options):
    return transformers.BertTokenizer({word: number for number, word in enumerate(WORDS)}, **options)


def two_towers(name):
    config = getattr(transformers, f"{name}Config")(text_config=TEXT | SPECIAL_IDS, vision_config=VISION)
    return getattr(transformers, f"{name}Model")(config).eval()


def pixels(processor, pictures=PICTURES):
    return processor([Image.fromarray(each) for each in pictures], return_tensors="pt")["pixel_values"]


def of_pictures(path, side=None, pictures=PICTURES):
    reading = embedding.PictureReading(ImageFormat(8, 8, "RGB"), keeps_detail=True, side=side)
    given = [from_array(each, "here") for each in pictures]
    return torch.from_numpy(embedding.embed_pictures(given, len(given), reading, path, CPU))


def of_texts(path, *columns):
    pytest.importorskip("sentence_transformers")
    return torch.from_numpy(embedding.embed_texts([pa.chunked_array([each]) for each in columns], path, CPU))


def each_alone(embed, texts):
    return torch.cat([embed(tokenizer()(text, return_tensors="pt")["input_ids"]) for text in texts])


def test_swin_is_the_mean_of_its_patches(tmp_path):
    config = transformers.SwinConfig(image_size=32, embed_dim=8, depths=[1, 1], num_heads=[1, 1], window_size=2)
    model, processor = transformers.SwinModel(config).eval(), transformers.ViTImageProcessor(size=SQUARE)
    expected = model(pixels(processor)).last_hidden_state.mean(1)
    torch.testing.assert_close(of_pictures(saved(tmp_path, model, processor)), expected)


def test_siglip_pools_by_its_attention_head(tmp_path):
    model, processor = two_towers("Siglip"), transformers.SiglipImageProcessor(size=SQUARE)
    expected = model.vision_model.head(model.vision_model(pixels(processor)).last_hidden_state)
    torch.testing.assert_close(of_pictures(saved(tmp_path / "whole", model, processor)), expected)
    torch.testing.assert_close(of_pictures(saved(tmp_path / "tower", model.vision_model, processor)), expected)


def test_clip_crops_pictures_and_projects_both_kinds(tmp_path):
    model = two_towers("CLIP")
    processor = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=SQUARE)
    path = saved(tmp_path, model, processor, tokenizer())
    expected = model.visual_projection(model.vision_model(pixels(processor)).pooler_output)
    torch.testing.assert_close(of_pictures(path), expected)
    expected = each_alone(lambda ids: model.text_projection(model.text_model(ids).pooler_output), TEXTS)
    torch.testing.assert_close(of_texts(path, TEXTS), expected)


def test_siglips_texts_are_padded_to_its_full_length(tmp_path):
    model, words = two_towers("Siglip"), tokenizer(model_input_names=["input_ids"])
    path = saved(tmp_path, model, transformers.SiglipImageProcessor(size=SQUARE), words)
    expected = model.text_model(
        words(TEXTS, padding="max_length", max_length=12, return_tensors="pt")["input_ids"]
    ).pooler_output
    torch.testing.assert_close(of_texts(path, TEXTS), expected)


def test_a_classifier_gives_what_its_head_reads_and_no_untrained_pooler(tmp_path):
    model = transformers.ViTForImageClassification(transformers.ViTConfig(**VISION)).eval()
    processor = transformers.ViTImageProcessor(size=SQUARE)
    path = saved(tmp_path, model, processor)
    torch.testing.assert_close(model.classifier(of_pictures(path)), model(pixels(processor)).logits)
    grey = PICTURES[..., :1]
    torch.testing.assert_close(of_pictures(path, pictures=grey), of_pictures(path, pictures=grey.repeat(3, axis=3)))
    with pytest.raises(InputError, match="encoder_size=48"):
        of_pictures(path, side=48)
    with pytest.raises(InputError, match="a model of texts"):
        of_texts(path, TEXTS)


def test_a_given_size_replaces_the_resizing_and_the_crop(tmp_path):
    model = transformers.Dinov2Model(transformers.Dinov2Config(**VISION)).eval()
    processor = transformers.BitImageProcessor(size={"shortest_edge": 40}, crop_size=SQUARE, image_mean=0, image_std=1)
    small = PICTURES[:, :16, :16]
    expected = model(torch.tensor(small).movedim(-1, 1) / 255).last_hidden_state[:, 0]
    torch.testing.assert_close(of_pictures(saved(tmp_path, model, processor), 16, small), expected)


def test_t5_is_the_mean_of_its_encoder(tmp_path):
    config = transformers.T5Config(vocab_size=len(WORDS), d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2)
    model = transformers.T5Model(config).eval()
    expected = each_alone(lambda ids: model.encoder(ids).last_hidden_state.mean(1), TEXTS)
    torch.testing.assert_close(of_texts(saved(tmp_path, model, tokenizer()), TEXTS), expected)


@pytest.fixture
def bert():
    return transformers.BertModel(transformers.BertConfig(**TEXT)).eval()


def configure(folder, pooling, prompts):
    """The files by which a model on the Hub names its pooling and its prompts."""
    steps = [("", "Transformer"), ("pooling", "Pooling")]
    files = {
        "modules.json": [
            {"idx": number, "name": str(number), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for number, (path, kind) in enumerate(steps)
        ],
        "pooling/config.json": {"word_embedding_dimension": 16, "pooling_mode": pooling},
        "config_sentence_transformers.json": {"prompts": prompts},
    }
    (folder / "pooling").mkdir()
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))


@pytest.mark.parametrize(
    ("name", "pooling", "prompts", "prefix"),
    [
        ("bge", "cls", {"query": "red sky "}, ""),
        ("e5-small-v2", "mean", {}, "query: "),
        ("renamed", "mean", {"query": "query: ", "passage": "sky: "}, "query: "),
        ("tasks", "cls", {"query": "query: ", "Classification": "green: "}, "green: "),
    ],
)
def test_a_text_model_gets_its_own_pooling_and_prompt(bert, tmp_path, name, pooling, prompts, prefix):
    path = saved(tmp_path / name, bert, tokenizer())
    configure(tmp_path / name, pooling, prompts)
    pool = {"cls": lambda states: states[:, 0], "mean": lambda states: states.mean(1)}[pooling]
    expected = each_alone(lambda ids: pool(bert(ids).last_hidden_state), [prefix + text for text in TEXTS])
    torch.testing.assert_close(of_texts(path, TEXTS), expected)


def test_a_pairs_texts_are_read_apart_and_a_long_text_is_cut(bert, tmp_path):
    path = saved(tmp_path / "e5-base", bert, tokenizer())
    alone = each_alone(lambda ids: bert(ids).last_hidden_state.mean(1), ["query: sky", "query: red grass"])
    u, v = alone[[0, 1, 0]], alone[[1, 0, 0]]
    found = of_texts(path, ["sky", "red grass", "sky"], ["red grass", "sky", "sky"])
    torch.testing.assert_close(found, torch.hstack([u, v, (u - v).abs(), u * v]))
    torch.testing.assert_close(of_texts(path, ["sky " * 40]), of_texts(path, ["sky " * 8]))
    with pytest.raises(InputError, match="a model of pictures"):
        of_pictures(path)


def test_a_text_is_padded_and_cut_on_the_right_whatever_its_tokenizer_says(bert, tmp_path):
    path = saved(tmp_path, bert, tokenizer(padding_side="left", truncation_side="left"))
    expected = each_alone(lambda ids: bert(ids).last_hidden_state.mean(1), [*TEXTS, "sky " * 10])
    torch.testing.assert_close(of_texts(path, [*TEXTS, "sky " * 10 + "red " * 10]), expected)


def test_a_tokenizer_needs_no_token_for_padding_or_for_the_end(bert, tmp_path):
    words = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer().backend_tokenizer)
    expected = each_alone(lambda ids: bert(ids).last_hidden_state.mean(1), TEXTS)
    torch.testing.assert_close(of_texts(saved(tmp_path, bert, words), TEXTS), expected)


@pytest.mark.parametrize("name", ["bert", "roberta", "gpt2", "t5"])
def test_a_folder_without_a_tokenizer_is_refused(tmp_path, name):
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(name, **TEXT, **SPECIAL_IDS))
    with pytest.raises(InputError, match="tokenizer"):
        of_texts(saved(tmp_path, model), TEXTS)


@pytest.mark.parametrize("name", ["convbert", "fnet", "bert"])
def test_only_a_model_that_reads_its_padding_gets_one_text_at_a_time(tmp_path, name, capsys):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(name, **TEXT, **SPECIAL_IDS, embedding_size=16, initializer_range=0.2)
    model = transformers.AutoModel.from_config(config).eval()
    expected = each_alone(lambda ids: model(ids).last_hidden_state.mean(1), TEXTS)
    torch.testing.assert_close(of_texts(saved(tmp_path, model, tokenizer()), TEXTS), expected)
    assert ("one at a time" in capsys.readouterr().out) == (name != "bert")


def test_roberta_has_fewer_positions_than_its_configuration_says(tmp_path):
    model = transformers.RobertaModel(transformers.RobertaConfig(**TEXT, pad_token_id=1)).eval()
    expected = each_alone(lambda ids: model(ids).last_hidden_state.mean(1), ["sky " * 8])
    torch.testing.assert_close(of_texts(saved(tmp_path, model, tokenizer()), ["sky " * 40]), expected)


@pytest.mark.parametrize("name", ["GPT2LMHeadModel", "LlamaForCausalLM"])
def test_a_language_model_reads_a_blank_text_as_one_token(tmp_path, name):
    kind = getattr(transformers, name)
    model = kind(kind.config_class(**TEXT, **SPECIAL_IDS)).eval()
    words = transformers.GPT2Tokenizer({"<|endoftext|>": 0, "a": 1, "b": 2}, [], padding_side="left")
    states = [model.base_model(torch.tensor([ids])).last_hidden_state[0] for ids in ([0], [1, 2], [2, 2, 1])]
    expected = torch.stack([each[-1] if name.endswith("ForCausalLM") else each.mean(0) for each in states])
    path = saved(tmp_path, model, words)
    torch.testing.assert_close(of_texts(path, ["", "ab", "bba"]), expected)
    torch.testing.assert_close(of_texts(path, ["", None]), expected[[0, 0]])


def test_a_timm_model_gets_its_own_transforms(tmp_path):
    timm = pytest.importorskip("timm")
    model = timm.create_model("test_resnet").eval()
    timm.models._hub.save_for_hf(model, tmp_path, safe_serialization=True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    batch = torch.stack([transform(Image.fromarray(each)) for each in PICTURES])
    expected = model.forward_head(model.forward_features(batch), pre_logits=True)
    torch.testing.assert_close(of_pictures(str(tmp_path)), expected)
