"""Tiny Hugging Face models of each family: teachers.py FOLDER makes them and lets each teach.

They start random and learn a few sentences by heart, in two target languages. PyTorch and
TensorFlow do not share a process well, so this is a program.
"""

import json
import sys
from pathlib import Path

import ctranslate2
import sentencepiece
import torch
import toy
import transformers as hf
from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES

from gnmt_tf import api

PAIRS = toy.PAIRS[:3]
TARGETS = {
    "fr": [target for _, target in PAIRS],
    "de": ["Sie sieht ein Auto.", "Sie sieht ein Haus.", "Sie sieht das Buch."],
}
STEPS = 400
PREFIXES = {"fr": "to French: ", "de": "to German: "}
SHAPE = {"d_model": 32, "encoder_ffn_dim": 64, "decoder_ffn_dim": 64, "dropout": 0.0}
SHAPE |= {"encoder_layers": 1, "decoder_layers": 1, "max_position_embeddings": 128}
SHAPE |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "scale_embedding": True}


def learn_pieces(folder):
    texts = [source for source, _ in PAIRS] + [*TARGETS["fr"], *TARGETS["de"], *PREFIXES.values()]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_prefix=folder / "pieces",
        model_type="char",
        minloglevel=2,
    )
    processor = sentencepiece.SentencePieceProcessor(str(folder / "pieces.model"))
    return [processor.id_to_piece(index) for index in range(3, len(processor))]


def numbered(folder, pieces):
    (path := folder / "vocab.json").write_text(json.dumps({p: i for i, p in enumerate(pieces)}))
    return str(path)


def t5(_, pieces):
    tokenizer = hf.T5Tokenizer(
        [(p, -1.0) for p in ["<pad>", "</s>", "<unk>", *pieces]], extra_ids=0
    )
    tasks = {f"translation_en_to_{code}": {"prefix": text} for code, text in PREFIXES.items()}
    shape = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 2}
    config = hf.T5Config(vocab_size=len(tokenizer), dropout_rate=0.0, **shape)
    config.update({"decoder_start_token_id": 0, "task_specific_params": tasks})
    return tokenizer, config, lambda code: PREFIXES[code]


def marian(folder, pieces):
    codes, spm = {"fr": ">>fra<<", "de": ">>deu<<"}, str(folder / "pieces.model")
    listed = ["</s>", "<unk>", *codes.values(), *pieces, "<pad>"]
    marks = dict.fromkeys(["pad_token_id", "decoder_start_token_id"], len(listed) - 1)
    config = hf.MarianConfig(
        vocab_size=len(listed), eos_token_id=0, forced_eos_token_id=0, **marks, **SHAPE
    )
    return hf.MarianTokenizer(spm, spm, numbered(folder, listed)), config, lambda x: f"{codes[x]} "


def multilingual(tokenizer, size, codes):
    def choose(code):
        tokenizer.src_lang, tokenizer.tgt_lang = codes["en"], codes[code]
        return ""

    return (
        tokenizer,
        hf.M2M100Config(vocab_size=size, encoder_layerdrop=0.0, decoder_layerdrop=0.0, **SHAPE),
        choose,
    )


def m2m100(folder, pieces):
    listed = numbered(folder, ["<s>", "<pad>", "</s>", "<unk>", *pieces])
    codes = [f"__{code}__" for code in FAIRSEQ_LANGUAGE_CODES["m2m100"]]
    spm = str(folder / "pieces.model")
    tokenizer = hf.M2M100Tokenizer(listed, spm, additional_special_tokens=codes)
    size = max(tokenizer.lang_token_to_id.values()) + 1 + tokenizer.num_madeup_words
    return multilingual(tokenizer, size, {code: code for code in ("en", "fr", "de")})


def nllb(_, pieces):
    listed = ["<s>", "<pad>", "</s>", "<unk>", *pieces]
    tokenizer = hf.NllbTokenizer({piece: index for index, piece in enumerate(listed)}, [])
    codes = {"en": "eng_Latn", "fr": "fra_Latn", "de": "deu_Latn"}
    return multilingual(tokenizer, len(tokenizer), codes)


def train(tokenizer, config, choose):
    rows = []
    for code, targets in TARGETS.items():
        prefix = choose(code)
        rows += [
            tokenizer(prefix + source, text_target=target)
            for (source, _), target in zip(PAIRS, targets, strict=True)
        ]
    batch = hf.DataCollatorForSeq2Seq(tokenizer)(rows)
    torch.manual_seed(0)
    model = hf.AutoModelForSeq2SeqLM.from_config(config)
    if config.model_type == "marian":  # its first input is zeros, and never trained
        model.get_input_embeddings().weight.register_hook(
            lambda g: g.index_fill(0, torch.tensor(config.pad_token_id), 0)
        )
    optimizer = torch.optim.Adam(model.parameters(), 0.006, (0.9, 0.95))
    falling = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, STEPS)
    for _ in range(STEPS):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        falling.step()
    return model


if __name__ == "__main__":
    torch.set_num_threads(1)
    # Without VNNI, int8 sums saturate, which a network of this size does not survive.
    engine = ctranslate2.Translator
    ctranslate2.Translator = lambda *a, **k: engine(*a, **k | {"compute_type": "float32"})
    root = Path(sys.argv[1])
    pieces = learn_pieces(root)
    lines = [*(source for source, _ in PAIRS), "The cat sees Ω.", "a cat " * 100]
    (root / "text.en").write_text("\n".join(lines), "utf-8")
    (listed := root / "listed.de").write_text("Sie sieht das Buch.\n" * 2, "utf-8")
    trials = {code: {"languages": ("en", code)} for code in TARGETS}
    trials |= {"listed": trials["de"] | {"shortlist": listed}, "beam": trials["fr"] | {"beam": 2}}
    for family in (t5, marian, m2m100, nllb):
        tokenizer, config, choose = family(root, pieces)
        train(tokenizer, config, choose).save_pretrained(folder := root / family.__name__)
        tokenizer.save_pretrained(folder)
        for name, options in trials.items():
            api.distill(root / "text.en", folder, root / f"{family.__name__}.{name}.tsv", **options)
