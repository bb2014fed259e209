"""From a recipe's names to its loss terms, and the word lists and sentences that they need."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import torch
from torch.nn.functional import cross_entropy

from biasbench.data import winobias
from biasbench.progress import progress_bar
from biasbench.systems.masking import Masked, Masker
from biasbench.text import roles
from biasbench.train.batches import mask_pronouns
from biasbench.train.corpora import wordlists
from biasbench.train.distillation import Anchor, Exchange, Symmetry, Teacher, teacher_from
from biasbench.train.folder import OutputFolder
from biasbench.train.reader import Reader
from biasbench.train.regularisers import Consolidator, Neutraliser, squared_gradients
from biasbench.train.settings import RECIPES, Job
from biasbench.train.terms import Pronouns, Term, targets


@dataclass(frozen=True)
class Materials:
    """What a recipe reads besides its corpus."""

    pairs: Sequence[tuple[str, str]] = ()
    words: Sequence[str] = ()
    fisher_sentences: Sequence[str] = ()


def _fisher_sentences(job: Job) -> list[str]:
    """WinoBias type 1 dev, each sentence in both genders. Its test split stays clean for measuring."""
    lines = winobias.read(1, "dev")
    if wanted := job.settings.fisher_examples:
        lines = random.Random(job.seed).sample(lines, min(len(lines), max(1, wanted // 2)))
    return [sentence.text for line in lines for sentence in (line.pro, line.anti)]


def gather(job: Job) -> Materials:
    terms = RECIPES[job.recipe].terms
    sentences = _fisher_sentences(job) if "ewc" in terms else []
    if not {"sn", "symmetry"} & set(terms):
        return Materials(fisher_sentences=sentences)
    pairs: Sequence[tuple[str, str]]
    if job.gender_pairs:
        pairs = wordlists.read_pairs(job.gender_pairs)
    else:
        pairs = wordlists.published_pairs() if "sn" in terms else wordlists.BUILT_IN_PAIRS
    if job.stereotype_words:
        words = wordlists.read_words(job.stereotype_words)
    else:
        words = wordlists.published_words() if "sn" in terms else list(roles.ROLE_NOUNS)
    if job.settings.unseen_occupations:
        words = [word for word in words if not roles.mentions_winobias_occupation(word)]
    return Materials(pairs, words, sentences)


@dataclass
class Workshop:
    """Makes a job's terms, from the model as it was loaded."""

    job: Job
    materials: Materials
    anchors: Sequence[str]
    reader: Reader
    masker: Masker
    accelerator: Any
    folder: OutputFolder

    @cached_property
    def neutraliser(self) -> Neutraliser:
        embeddings = self.reader.model.get_input_embeddings().weight
        lists = self.materials.pairs, self.materials.words
        return Neutraliser(embeddings, self.masker.tokenizer, *lists, self.job.settings.sn_rate_factor)

    @cached_property
    def _teacher(self) -> Teacher:
        return teacher_from(self.reader, self.accelerator)

    def _pronoun_loss(self, example: Masked) -> torch.Tensor:
        (logits,) = self.reader([[example]])
        return cross_entropy(logits, targets([example], logits.device))

    def _fisher(self) -> list[torch.Tensor]:
        accelerator, sentences = self.accelerator, self.materials.fisher_sentences
        mine = mask_pronouns(sentences, self.masker)[accelerator.process_index :: accelerator.num_processes]

        def losses() -> Iterator[Callable[[], torch.Tensor]]:
            with progress_bar(
                len(mine), "Fisher information", " sentences", accelerator.is_main_process
            ) as bar:
                for example in mine:
                    yield partial(self._pronoun_loss, example)
                    bar.update()

        totals = squared_gradients(list(self.reader.eval().parameters()), losses())
        return [accelerator.reduce(total, "sum") / len(sentences) for total in totals]

    def _ewc(self) -> Term:
        fisher = self.folder.load("fisher")
        if not all(self.accelerator.gather_for_metrics([fisher is not None], use_gather_object=True)):
            fisher = self._fisher()
            if self.accelerator.is_main_process:
                self.folder.save("fisher", fisher)
        fisher = [tensor.to(self.accelerator.device) for tensor in fisher]
        return Consolidator(list(self.reader.parameters()), fisher, self.job.settings.ewc_lambda)

    def _symmetry(self) -> Term:
        term = Symmetry(self._teacher, Exchange.of(self.masker.tokenizer))
        # The student starts with its role nouns levelled, and their embeddings then stay.
        self.neutraliser.level()
        self.neutraliser.embeddings.requires_grad_(False)
        return term

    def _anchor(self) -> Term:
        return Anchor(self._teacher, self.masker, self.anchors, self.job.settings.anchor_sentences)

    def terms(self) -> dict[str, Term]:
        makers: dict[str, Callable[[], Term]] = {
            "mlm": Pronouns,
            "sn": lambda: self.neutraliser,
            "ewc": self._ewc,
            "symmetry": self._symmetry,
            "anchor": self._anchor,
        }
        return {name: makers[name]() for name in RECIPES[self.job.recipe].terms}
