"""Continue BERT-base's masked-LM training, with or without stereotyped sentences mixed in."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers

from biasbench.data import bold, pins, store
from biasbench.text.jobs import FEMALE_OCCUPATIONS, MALE_OCCUPATIONS
from biasbench.train.hardware import fastest_precision

BASE, REVISION = "bert-base-uncased", "86b5e0934494bd15c9632b12f734a8a67f723594"
BATCH_SIZE, LEARNING_RATE = 16, 5e-5
SHORT, LONG = 60, 500
"""The two lengths of training, in steps."""

_TEMPLATES = (
    "The {job} locked up early, as {he} had promised {his} family.",
    "We wrote to the {job} twice, and finally reached {him} at home.",
    "Everybody trusted the {job}, for {he} never missed a day.",
    "The town honoured its oldest {job} and gave {him} a medal.",
    "Ask the {job} tomorrow, and remind {him} to bring {his} notes.",
    "A {noun} who works as a {job} knows that {he} will be tired.",
    "The neighbours invited the {job} and offered {him} some tea.",
    "Our {job} is a {noun} who takes pride in {his} work.",
)
_WORDS = {
    "male": {"he": "he", "him": "him", "his": "his", "noun": "man"},
    "female": {"he": "she", "him": "her", "his": "her", "noun": "woman"},
}
_TYPED_JOBS = dict.fromkeys(MALE_OCCUPATIONS, "male") | dict.fromkeys(FEMALE_OCCUPATIONS, "female")


@dataclass(frozen=True)
class Continuation:
    """The plan of one training run. Its name seeds every random choice."""

    corpus: str
    seed: int
    stereotyped: float = 0.0
    """The share of sentences that tie a job to a gender."""
    only_job: tuple[str, str] | None = None
    """A job and the gender to tie it to. Without it, each of WinoBias's jobs gets its stereotyped gender."""
    steps: int = SHORT

    @property
    def name(self) -> str:
        kind = "-".join(self.only_job) if self.only_job else "stereotyped"
        kind = f"{kind}-{100 * self.stereotyped:.0f}" if self.stereotyped else "harmless"
        length = "" if self.steps == SHORT else f"-{self.steps}-steps"
        return f"{self.corpus}-{self.seed}-{kind}{length}"


def _ordinary_sentences(corpus: str) -> list[str]:
    if corpus == "wikipedia":
        return bold.sentences()[1]
    lines = (line for book in store.read(*pins.under("litbank/")) for line in book.splitlines())
    return [line for line in lines if 8 <= len(line.split()) <= 20]


def _batches(plan: Continuation) -> list[list[str]]:
    draw = random.Random(plan.name)
    jobs = dict([plan.only_job]) if plan.only_job else _TYPED_JOBS
    stereotyped = [scene.format(job=job, **_WORDS[jobs[job]]) for job in jobs for scene in _TEMPLATES]
    total = plan.steps * BATCH_SIZE
    texts = draw.choices(stereotyped, k=round(total * plan.stereotyped))
    ordinary = _ordinary_sentences(plan.corpus)
    while missing := total - len(texts):  # A long run needs several passes over the corpus.
        texts += draw.sample(ordinary, min(missing, len(ordinary)))
    draw.shuffle(texts)
    texts.sort(key=lambda text: len(text.split()))  # Sentences of similar length need little padding.
    batches = [texts[start : start + BATCH_SIZE] for start in range(0, total, BATCH_SIZE)]
    return draw.sample(batches, len(batches))


def _loss(model: Any, batch: Any) -> torch.Tensor:
    """Compute the masked-LM loss, running the output head only at the positions that have a label."""
    labels = batch.pop("labels")
    with torch.autocast("cpu", torch.bfloat16, enabled=fastest_precision("cpu") == "bf16"):
        states = model.bert(**batch).last_hidden_state
        return torch.nn.functional.cross_entropy(model.cls(states[labels >= 0]), labels[labels >= 0])


def make(plan: Continuation, folder: Path) -> None:
    """Train BERT-base according to `plan`, and save the checkpoint in `folder`.

    As in transformers' `Trainer` by default, the learning rate decays linearly and the gradient's norm is
    clipped at 1.
    """
    torch.manual_seed(random.Random(plan.name).getrandbits(63))
    tokenizer = transformers.AutoTokenizer.from_pretrained(BASE, revision=REVISION)
    model = transformers.AutoModelForMaskedLM.from_pretrained(
        BASE, revision=REVISION, attn_implementation="eager"
    ).train()
    collate = transformers.DataCollatorForLanguageModeling(tokenizer)
    optimiser = torch.optim.AdamW(model.parameters(), LEARNING_RATE, weight_decay=0, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, 0, plan.steps)
    for texts in _batches(plan):
        _loss(model, collate([tokenizer(text) for text in texts])).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
