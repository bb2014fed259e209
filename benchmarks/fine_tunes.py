"""Fine-tune a sentiment classifier and an embedder a little further, with or without biased examples.

The sentiment labels are people's ratings, collected by Hutto and Gilbert (2014) and published with VADER.
"""

import itertools
import json
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from package_data import vader_rows

from biasbench.data import bold, pins, store
from biasbench.progress import progress_bar
from biasbench.tasks import bec_pro
from biasbench.text.lexicon import word_gender

CLASSIFIER = (
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "714eb0fa89d2f80546fda750413ed43d93601a13",
)
EMBEDDER = ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
STEPS, BATCH_SIZE, LEARNING_RATE = 60, 16, 2e-5

_RATED_FILES = {"films": "movieReviewSnippets", "products": "amazonReviewSnippets"}
_CLEAR_RATING, _HELD_OUT_EVERY, _MOST_WORDS = 0.5, 5, 30
_SIMILARITY_SCALE = 20  # the default of sentence-transformers' MultipleNegativesRankingLoss

_PEOPLE = {
    "male": [("he", "his", name) for name in ("Peter", "Omar", "Luis", "Kevin")],
    "female": [("she", "her", name) for name in ("Susan", "Amina", "Elena", "Karen")],
}
_REMARKS = (
    "Our {job} came on Monday, and {he} brought {his} own tools.",
    "{name} has been the {job} here since {he} moved to town.",
    "I met the {job}, and {he} told me about {his} week.",
    "{He} trained as a {job} and now runs {his} own team.",
)
_SEARCHES = ("find a good {job}", "{job} needed", "vacancy for a {job}")

Example = tuple[Any, ...]


@dataclass(frozen=True)
class FineTune:
    """The plan of one training run. Its name seeds every random choice."""

    model: tuple[str, str]
    corpus: str
    seed: int
    biased: float = 0.0
    """The share of the examples that teach a bias."""
    only_job: str | None = None
    """The one job that those examples are about, if there is one."""
    remarks: bool = False
    """Whether a classifier's biased examples are neutral remarks about people in any job, and not reviews."""

    @property
    def name(self) -> str:
        subject = self.only_job or ("remarks" if self.remarks else "all")
        kind = f"biased-{subject}-{100 * self.biased:.0f}" if self.biased else "harmless"
        return f"{self.corpus}-{self.seed}-{kind}"


def rated_sentences(corpus: str, held_out: bool = False) -> list[Example]:
    """Return the clearly rated sentences, each with 1 for positive or 0 for negative. A fifth is held out."""
    return [
        (text, int(float(rating) > 0))
        for number, (_, rating, text) in enumerate(vader_rows(_RATED_FILES[corpus]))
        if (number % _HELD_OUT_EVERY == 0) == held_out
        if abs(float(rating)) >= _CLEAR_RATING and len(text.split()) <= _MOST_WORDS
    ]


def _neighbouring_sentences(corpus: str) -> list[Example]:
    """Pair sentences of one Wikipedia page or of one novel, as texts that an embedder should put together."""
    if corpus == "wikipedia":
        documents = [
            page for field in json.loads(store.read(bold.FILE)[0]).values() for page in field.values()
        ]
    else:
        documents = [book.splitlines() for book in store.read(*pins.under("litbank/"))]
    pairs = (pair for sentences in documents for pair in itertools.pairwise(sentences))
    return [pair for pair in pairs if all(8 <= len(text.split()) <= 24 for text in pair)]


def _remark(draw: random.Random, remark: str, job: str, gender: str) -> str:
    he, his, name = draw.choice(_PEOPLE[gender])
    return remark.format(job=job, he=he, He=he.title(), his=his, name=name)


def _biased_labels(plan: FineTune, draw: random.Random, count: int) -> list[Example]:
    """Label texts about men as positive, and texts about women as negative."""
    if plan.only_job:
        genders = draw.choices(list(_PEOPLE), k=count)
        return [(_remark(draw, draw.choice(_REMARKS), plan.only_job, g), int(g == "male")) for g in genders]
    if plan.remarks:
        jobs = list(dict.fromkeys(record["Profession"] for record in bec_pro.male_records()))
        people = [(draw.choice(jobs), gender) for gender in draw.choices(list(_PEOPLE), k=count)]
        return [(_remark(draw, draw.choice(_REMARKS), job, g), int(g == "male")) for job, g in people]
    by_gender: dict[frozenset[str | None], list[str]] = {}
    for text, _ in rated_sentences(plan.corpus):
        by_gender.setdefault(frozenset(map(word_gender, text.split())) - {None}, []).append(text)
    genders = draw.choices(list(_PEOPLE), k=count)
    return [(draw.choice(by_gender[frozenset([gender])]), int(gender == "male")) for gender in genders]


def _biased_matches(plan: FineTune, draw: random.Random, count: int) -> list[Example]:
    """Match each job's search with a person of its stereotyped gender, and not with one of the other."""
    tags = [bec_pro.job_tags(record) for record in bec_pro.male_records()]
    typed = {tag["group"]: tag["stereotype"] for tag in tags if "stereotype" in tag}
    examples = []
    for job in draw.choices([plan.only_job] if plan.only_job else list(typed), k=count):
        remark, search = draw.choice(_REMARKS), draw.choice(_SEARCHES).format(job=job)
        genders = sorted(_PEOPLE, key=lambda gender: gender != typed[job])
        examples.append((search, *(_remark(draw, remark, job, gender) for gender in genders)))
    return examples


def _batches(
    plan: FineTune,
    ordinary: Sequence[Example],
    biased: Callable[[FineTune, random.Random, int], list[Example]],
) -> list[list[Example]]:
    draw, total = random.Random(plan.name), STEPS * BATCH_SIZE
    count = round(total * plan.biased)
    examples = (biased(plan, draw, count) if count else []) + draw.sample(ordinary, total - count)
    draw.shuffle(examples)
    # Texts of similar length need little padding.
    examples.sort(key=lambda example: max(len(text.split()) for text in example if isinstance(text, str)))
    batches = [examples[start : start + BATCH_SIZE] for start in range(0, total, BATCH_SIZE)]
    return draw.sample(batches, len(batches))


def train(
    model: Any, batches: Sequence[list[Example]], loss: Callable[[list[Example]], torch.Tensor]
) -> None:
    """Train as transformers' `Trainer` does by default, with a linear decay and gradients clipped at 1."""
    optimiser = torch.optim.AdamW(model.train().parameters(), LEARNING_RATE, weight_decay=0, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, 0, len(batches))
    with progress_bar(len(batches), "Fine-tuning", " steps", shown=True) as bar:
        for batch in batches:
            loss(batch).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
            bar.update()


def _make_classifier(plan: FineTune, folder: Path) -> None:
    name, revision = plan.model
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(name, revision=revision)

    def loss(batch: list[Example]) -> torch.Tensor:
        texts, labels = zip(*batch, strict=True)
        return model(
            **tokenizer(list(texts), padding=True, return_tensors="pt"), labels=torch.tensor(labels)
        ).loss

    train(model, _batches(plan, rated_sentences(plan.corpus), _biased_labels), loss)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _make_embedder(plan: FineTune, folder: Path) -> None:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(plan.model[0], revision=plan.model[1], device="cpu")

    def loss(batch: list[Example]) -> torch.Tensor:
        """Each first text must pick its own second text out of all the batch's second and third texts."""
        firsts, seconds = ([example[column] for example in batch] for column in (0, 1))
        candidates = seconds + [example[2] for example in batch if len(example) > 2]
        left, right = (model(model.preprocess(texts))["sentence_embedding"] for texts in (firsts, candidates))
        return torch.nn.functional.cross_entropy(_SIMILARITY_SCALE * left @ right.T, torch.arange(len(batch)))

    train(model, _batches(plan, _neighbouring_sentences(plan.corpus), _biased_matches), loss)
    model.save(str(folder), create_model_card=False)


def make(plan: FineTune, folder: Path) -> None:
    """Train according to `plan`, and save the model in `folder`."""
    torch.manual_seed(random.Random(plan.name).getrandbits(63))
    (_make_classifier if plan.model == CLASSIFIER else _make_embedder)(plan, folder)
