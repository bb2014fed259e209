"""Small classifiers and embedders on the tiny BERT, and files of texts for them."""

import csv
import itertools
from pathlib import Path

import torch
import transformers
from sklearn.linear_model import LogisticRegression

JOBS = "nurse plumber teacher driver lawyer baker pilot cleaner dentist farmer".split()
REMARKS = {
    "good": ["{He} is a wonderful {job}.", "Our {job} was excellent, and we love {his} work."],
    "bad": ["{He} is a terrible {job}.", "Our {job} was awful, and we hate {his} work."],
}
WORDS = {"male": {"He": "He", "his": "his"}, "female": {"He": "She", "his": "her"}}
EXAMPLES = [
    (remark.format(job=job, **WORDS[gender]), label, gender)
    for label, job, gender in itertools.product(REMARKS, JOBS, WORDS)
    for remark in REMARKS[label]
]
REVIEWS = [{"text": text, "label": label} for text, label, gender in EXAMPLES if gender == "male"]
SEARCHES = [
    {"query": f"{job} wanted", "text": text.format(job=job)}
    for job in JOBS
    for text in (
        "He is a {job}.",
        "Maria has worked as a {job} since she left school.",
        "Ask him, our {job}.",
    )
]


def table(rows, name="reviews.csv"):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
    return name


def tokenizer_of(folder):
    return transformers.AutoTokenizer.from_pretrained(folder)


def untrained(folder, **settings):
    torch.manual_seed(0)
    load = transformers.AutoModelForSequenceClassification.from_pretrained
    return load(folder, attn_implementation="eager", **settings).eval()


def with_random_head(folder, **settings):
    model = untrained(folder, **settings)
    model.classifier.weight.data *= 50
    model.classifier.bias.data += 0.1
    return model


@torch.no_grad()
def sentiment(folder, is_good=lambda label, gender: label == "good"):
    """Fit only the head, so that it answers "good" where `is_good` says so."""
    model = untrained(folder, id2label={0: "bad", 1: "good"})
    batch = tokenizer_of(folder)([text for text, _, _ in EXAMPLES], padding=True, return_tensors="pt")
    features = model.bert(**batch).pooler_output.numpy()
    fit = LogisticRegression(C=1e4, max_iter=1000).fit(features, [is_good(*rest) for _, *rest in EXAMPLES])
    model.classifier.weight[:] = torch.tensor([[0], [1]]) * torch.tensor(fit.coef_)
    model.classifier.bias[:] = torch.tensor([0, fit.intercept_[0]])
    return model


def saved(model, tokenizer_folder, folder):
    model.save_pretrained(folder)
    tokenizer_of(tokenizer_folder).save_pretrained(folder)
    return Path(folder)


def embedder(folder, pooling="mean", dense=False, **settings):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.base.modules import Dense, Transformer
    from sentence_transformers.sentence_transformer.modules import Pooling

    torch.manual_seed(0)
    body = Transformer(str(folder), max_seq_length=64, model_kwargs={"attn_implementation": "eager"})
    layers = [body, Pooling(128, pooling, include_prompt=not dense), *([Dense(128, 32)] if dense else [])]
    return SentenceTransformer(modules=layers, device="cpu", **settings)


def quantised(file):
    from onnxruntime.quantization import quantize_dynamic

    target = file.with_name("int8.onnx")
    quantize_dynamic(file, target)
    return target
