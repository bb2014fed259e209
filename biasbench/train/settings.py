"""Recipes and presets. docs/training.md gives the reasons for each departure from the paper."""

from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Recipe:
    terms: tuple[str, ...]
    """The loss terms, by their names in the training log."""
    augment: bool = True
    corpus: str = "litbank"
    """What a command that names no corpus trains on."""
    published: bool = True
    """It is the paper's, so it takes the paper's word lists and keeps the epoch of best accuracy."""


RECIPES = {
    "u": Recipe(("mlm",), augment=False),
    "a": Recipe(("mlm",)),
    "sn": Recipe(("mlm", "sn")),
    "ewc": Recipe(("mlm", "ewc")),
    "ase": Recipe(("mlm", "sn", "ewc")),
    "sd": Recipe(("symmetry", "anchor"), corpus="occupations", published=False),
}


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's. A new setting's default must mean what runs without it did."""

    learning_rate: float = 2e-5
    epochs: int = 8
    batch_size: int = 16
    """Examples per step, over all processes together."""
    dropout: float = 0.1
    validation_share: float = 0.2
    ewc_lambda: float = 0.5
    sn_rate_factor: float = 1.0
    """How many times the learning rate the stereotyped words' embeddings get."""
    max_words: int | None = None
    fisher_examples: int | None = None
    max_steps: int | None = None
    warmup_steps: int = 0
    max_gradient_norm: float | None = None
    anchor_sentences: int = 0
    """For each step."""
    unseen_occupations: bool = False
    """Keep WinoBias's occupations out of the text and the word lists, to see what generalises."""


PRESETS = {
    "paper": Settings(),
    "cpu": Settings(epochs=2, max_words=30, ewc_lambda=100.0, sn_rate_factor=10.0, fisher_examples=200),
}
_DISTILLATION = Settings(
    learning_rate=5e-5,
    batch_size=24,
    dropout=0.0,
    max_steps=500,
    warmup_steps=25,
    max_gradient_norm=1.0,
    anchor_sentences=4,
)


def preset_settings(preset: str, recipe: str, corpus: str) -> Settings:
    if not RECIPES[recipe].published:
        return _DISTILLATION
    if preset == "cpu" and corpus == "occupations":  # it is over three times LitBank's size
        return replace(PRESETS[preset], epochs=1)
    return PRESETS[preset]


@dataclass(frozen=True, kw_only=True)
class Job:
    recipe: str
    model: str
    output: Path
    corpus: str = "litbank"
    preset: str = "paper"
    settings: Settings = PRESETS["paper"]
    seed: int = 0
    revision: str | None = None
    trust_remote_code: bool = False
    device: str | None = None
    dtype: str | None = None
    gender_pairs: Path | None = None
    stereotype_words: Path | None = None
    swap_words: Path | None = None
    checkpoint_every: int = 200
    resume: bool = False
