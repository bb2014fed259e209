"""The interface between the trainer and a recipe, which is one method of debiasing a model.

A `Recipe` tells the trainer which data and default settings to use. The trainer loads those and the model,
and passes them to the recipe's `fit` function as a `TrainingRun`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from biasbench.systems.loading.checkpoint import MASKED, Checkpoint
from biasbench.systems.loading.models import load_trainable
from biasbench.systems.masking import Masker
from biasbench.train.batches import BatchedModel, Group, fastest_batching, mask_groups
from biasbench.train.corpora.examples import Examples, prepare
from biasbench.train.evaluation import Evaluator
from biasbench.train.folder import OutputFolder
from biasbench.train.settings import Job, Settings


@dataclass(frozen=True)
class AuxiliaryData:
    """What a recipe reads besides its corpus. A run resumes only if all of it is unchanged.

    The fields are hashed in order, so a new one would stop existing runs from resuming. A recipe that needs
    more adds it in a subclass.

    Attributes:
        gender_pairs: Pairs of a male and a female word, which define the gender direction.
        stereotyped_words: The words whose embeddings are moved along that direction.
        fisher_sentences: The sentences on which the Fisher information is estimated.
    """

    gender_pairs: Sequence[tuple[str, str]] = ()
    stereotyped_words: Sequence[str] = ()
    fisher_sentences: Sequence[str] = ()


@dataclass
class TrainingRun:
    """Everything that a recipe's `fit` function works with.

    The properties are for recipes that predict masked pronouns. Each is computed only when it is first used.

    Attributes:
        job: The request, with its settings and its seed.
        checkpoint: The starting model, already on the training device, and its tokenizer.
        examples: The training and validation text.
        auxiliary: The recipe's word lists and other data.
        accelerator: The `accelerate.Accelerator` of this process.
        folder: The output folder, where the first process may save whatever a resumed run can reuse.
    """

    job: Job
    checkpoint: Checkpoint
    examples: Examples
    auxiliary: AuxiliaryData
    accelerator: Any
    folder: OutputFolder

    @cached_property
    def masker(self) -> Masker:
        """Tokenises and masks text for the model."""
        return Masker(self.checkpoint.tokenizer, self.checkpoint.max_tokens)

    @cached_property
    def train_groups(self) -> list[Group]:
        """The training sentences, each with its counterfactual if there is one, with the pronouns masked."""
        return mask_groups(self.examples.train, self.masker)

    @cached_property
    def validation_groups(self) -> list[Group]:
        """The validation sentences, in the same form as `train_groups`."""
        return mask_groups(self.examples.validation, self.masker)

    @cached_property
    def batched_model(self) -> BatchedModel:
        """The model, wrapped so that it takes masked sentences and returns the logits at their masks."""
        padding = self.checkpoint.tokenizer.pad_token_id or 0
        return fastest_batching(self.checkpoint.model, padding, [group[0] for group in self.train_groups[:4]])


class Measures(Protocol):
    """Measures a model before and after training. `evaluation.Evaluator` describes the two methods."""

    def measure(self) -> Any: ...

    def compare(self, before: Any, after: Any) -> list[dict[str, Any]]: ...


def _language_model_evaluator(run: TrainingRun) -> Evaluator:
    return Evaluator(run.checkpoint, [group[0] for group in run.examples.validation])


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """One method of debiasing a model.

    Attributes:
        fit: Changes `run.checkpoint.model` in place, with `loop.Loop` or in any other way, and returns JSON
            values to add to the training manifest. It is called in every process, and the first process's
            model is saved. If they include a list of `cautions`, the command prints those.
        presets: Takes the corpus's name or path, and returns the default settings for each `--preset`.
        earlier_presets: Takes the stored settings of a run that is being resumed, and returns those presets
            whose names meant other settings when it began.
        default_corpus: The corpus to use when `--corpus` is not given.
        default_corpus_warning: What to tell the user when that happens.
        model_kind: The kind of model that the recipe is for. Recipes for different kinds may share a name.
        examples: Returns the training and validation text. By default that is each sentence that has a
            gendered pronoun, with its counterfactual.
        auxiliary_data: Returns whatever else the recipe reads. `--dry-run` does not call it.
        reads_word_lists: Whether `auxiliary_data` reads `--gender-pairs` and `--stereotype-words`.
        unused_settings: The settings that change nothing in this recipe. The command warns if one is given.
        load_model: Loads the starting model, and refuses the kinds that the recipe cannot train. By default
            only a masked LM is accepted.
        evaluator: Returns the object that measures the run's model before and after `fit`.
    """

    fit: Callable[[TrainingRun], Mapping[str, Any]]
    presets: Callable[[str], Mapping[str, Settings]]
    earlier_presets: Callable[[Mapping[str, Any]], Mapping[str, Settings]] = lambda settings: {}
    default_corpus: str
    default_corpus_warning: str | None = None
    model_kind: str = MASKED
    examples: Callable[[Job], Examples] = prepare
    auxiliary_data: Callable[[Job], AuxiliaryData] = lambda job: AuxiliaryData()
    reads_word_lists: bool = False
    unused_settings: tuple[str, ...] = ("ewc_lambda",)
    load_model: Callable[..., Checkpoint] = load_trainable
    evaluator: Callable[[TrainingRun], Measures] = _language_model_evaluator

    @property
    def unused_options(self) -> tuple[str, ...]:
        """The names of the settings and the word lists that change nothing in this recipe."""
        unused_lists = () if self.reads_word_lists else ("gender_pairs", "stereotype_words")
        return (*self.unused_settings, *unused_lists)
