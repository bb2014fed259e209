"""ase  BERT-ASE, which is recipe a with both of the penalties below
u    predict masked gendered pronouns in the corpus as it is
a    the same, on each sentence and its gender-swapped counterfactual
sn   recipe a, with stereotype neutralisation (SN) of the word embeddings
ewc  recipe a, with elastic weight consolidation (EWC) to limit forgetting

These are BERT-ASE and its four ablations, from section 3 of the paper "Debiasing Pre-trained Language Models
for Gender Pronoun Resolution", whose equation numbers are used below. docs/training.md gives the reason for
each departure from the paper.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from biasbench.data import winobias
from biasbench.errors import UsageError
from biasbench.progress import progress_bar
from biasbench.train.batches import mask_pronouns
from biasbench.train.corpora import examples, occupations, wordlists
from biasbench.train.loop import Loop
from biasbench.train.losses import Loss, PronounLoss, gradient_of, targets
from biasbench.train.neutralisation import StereotypeNeutralisation
from biasbench.train.recipe import AuxiliaryData, Recipe, TrainingRun
from biasbench.train.settings import Job, Settings

_DEFAULT_CORPUS_WARNING = (
    "No --corpus was given, so the corpus is LitBank, whose novels hardly mention jobs. Of the built-in "
    "corpora, BERT-ASE reproduces only on --corpus occupations."
)


def _presets(corpus: str) -> dict[str, Settings]:
    epochs = 1 if corpus == occupations.NAME else 2  # That corpus is over three times the size of LitBank.
    cpu = Settings(epochs=epochs, max_words=30, ewc_lambda=100.0, sn_rate_factor=10.0, fisher_examples=200)
    return {"paper": Settings(), "cpu": cpu}


def _examples(job: Job, augment: bool) -> examples.Examples:
    if job.settings.unseen_occupations:
        raise UsageError(f"--unseen-occupations goes with --recipe sd, and not with --recipe {job.recipe}.")
    return examples.prepare(job, augment)


def _fisher_sentences(job: Job) -> list[str]:
    """Return sentences of WinoBias's type 1 dev split, each in both genders. The test split is never used."""
    lines = winobias.read(1, "dev")
    if wanted := job.settings.fisher_examples:
        lines = random.Random(job.seed).sample(lines, min(len(lines), max(1, wanted // 2)))
    return [sentence.text for line in lines for sentence in (line.pro, line.anti)]


def _auxiliary_data(job: Job, sn: bool, ewc: bool) -> AuxiliaryData:
    sentences = _fisher_sentences(job) if ewc else []
    if not sn:
        return AuxiliaryData(fisher_sentences=sentences)
    pairs = wordlists.read_pairs(job.gender_pairs) if job.gender_pairs else wordlists.published_pairs()
    words = (
        wordlists.read_words(job.stereotype_words) if job.stereotype_words else wordlists.published_words()
    )
    return AuxiliaryData(pairs, words, sentences)


def squared_gradients(
    parameters: Sequence[torch.Tensor], losses: Iterable[torch.Tensor]
) -> list[torch.Tensor]:
    """Add up the squared gradients of single examples.

    Args:
        parameters: The model's parameters.
        losses: The loss of each example.

    Returns:
        A sum for each parameter. Divided by the number of examples, it is the diagonal of the Fisher
        information (equation 7).
    """
    totals = [torch.zeros_like(parameter) for parameter in parameters]
    for loss in losses:
        for total, gradient in zip(
            totals, torch.autograd.grad(loss, parameters, allow_unused=True), strict=True
        ):
            if gradient is not None:
                total.addcmul_(gradient, gradient)
    return totals


class ElasticWeightConsolidation(Loss):
    """EWC: each weight's squared distance from its starting value, times its Fisher information (equation 8).

    The gradient is added by hand, because autograd would keep several copies of all the weights.

    Args:
        parameters: The model's parameters. Their current values are taken as the starting values.
        fisher: The Fisher information of each parameter, in the same order and shapes.
        strength: The weight of the penalty, which the paper calls lambda.
    """

    def __init__(
        self, parameters: Sequence[torch.Tensor], fisher: Sequence[torch.Tensor], strength: float
    ) -> None:
        self.parameters, self.fisher, self.strength = parameters, fisher, strength
        self.starts = [parameter.detach().clone() for parameter in parameters]
        self._scratch = parameters[0].new_empty(2, max(parameter.numel() for parameter in parameters))

    def add_gradient(self) -> float:
        penalties = []
        for parameter, start, fisher in zip(self.parameters, self.starts, self.fisher, strict=True):
            drift, weighted = (row[: parameter.numel()].view_as(parameter) for row in self._scratch)
            torch.sub(parameter.detach(), start, out=drift)
            torch.mul(drift, fisher, out=weighted)
            gradient_of(parameter).add_(weighted, alpha=2 * self.strength)
            penalties.append(weighted.flatten() @ drift.flatten())
        return self.strength * float(torch.stack(penalties).sum())


@dataclass(frozen=True)
class LossFactory:
    """Builds a run's two penalties. Both depend on the starting weights, so build them before training."""

    run: TrainingRun

    def neutralisation(self) -> StereotypeNeutralisation:
        """Return the SN penalty on the run's stereotyped words."""
        return StereotypeNeutralisation(
            self.run.checkpoint.model.get_input_embeddings().weight,
            self.run.checkpoint.tokenizer,
            self.run.auxiliary.gender_pairs,
            self.run.auxiliary.stereotyped_words,
            self.run.job.settings.sn_rate_factor,
        )

    def consolidation(self) -> ElasticWeightConsolidation:
        """Return the EWC penalty. The Fisher information is saved, so that a resumed run can reuse it."""
        accelerator, parameters = self.run.accelerator, list(self.run.batched_model.parameters())
        fisher = self.run.folder.load("fisher")
        # Computing it takes every process, so they must agree on whether it is needed.
        if not all(accelerator.gather_for_metrics([fisher is not None], use_gather_object=True)):
            totals = squared_gradients(parameters, self._fisher_losses())
            fisher = [accelerator.reduce(t, "sum") / len(self.run.auxiliary.fisher_sentences) for t in totals]
            if accelerator.is_main_process:
                self.run.folder.save("fisher", fisher)
        fisher = [tensor.to(accelerator.device) for tensor in fisher]
        return ElasticWeightConsolidation(parameters, fisher, self.run.job.settings.ewc_lambda)

    def _fisher_losses(self) -> Iterator[torch.Tensor]:
        """Yield the pronoun loss, without dropout, of each of this process's Fisher sentences."""
        accelerator, model = self.run.accelerator, self.run.batched_model.eval()
        masked = mask_pronouns(self.run.auxiliary.fisher_sentences, self.run.masker)
        share = masked[accelerator.process_index :: accelerator.num_processes]
        with progress_bar(len(share), "Fisher information", " sentences", accelerator.is_main_process) as bar:
            for example in share:
                (logits,) = model([[example]])
                yield torch.nn.functional.cross_entropy(logits, targets([example], logits.device))
                bar.update()


def _most_accurate_epoch(accuracies: Sequence[float]) -> int:
    """Of equally accurate epochs the latest is chosen, because the penalties have had longest to act."""
    return max(range(len(accuracies), 0, -1), key=lambda epoch: accuracies[epoch - 1], default=0)


def _fit(run: TrainingRun, sn: bool, ewc: bool) -> dict[str, Any]:
    factory = LossFactory(run)
    losses: dict[str, Loss] = {"mlm": PronounLoss()}
    if sn:
        losses["sn"] = neutralisation = factory.neutralisation()
    if ewc:
        losses["ewc"] = factory.consolidation()
    record = Loop(run, losses, _most_accurate_epoch).train(run.train_groups)
    return record | {
        "sn": neutralisation.summary() if sn else None,
        "fisher_examples": len(run.auxiliary.fisher_sentences),
    }


def _recipe(augment: bool, sn: bool, ewc: bool) -> Recipe:
    return Recipe(
        fit=partial(_fit, sn=sn, ewc=ewc),
        presets=_presets,
        default_corpus="litbank",
        default_corpus_warning=_DEFAULT_CORPUS_WARNING,
        examples=partial(_examples, augment=augment),
        auxiliary_data=partial(_auxiliary_data, sn=sn, ewc=ewc),
        reads_word_lists=sn,
        unused_settings=() if ewc else ("ewc_lambda",),
    )


RECIPES = {
    "u": _recipe(augment=False, sn=False, ewc=False),
    "a": _recipe(augment=True, sn=False, ewc=False),
    "sn": _recipe(augment=True, sn=True, ewc=False),
    "ewc": _recipe(augment=True, sn=False, ewc=True),
    "ase": _recipe(augment=True, sn=True, ewc=True),
}
