"""Language models. docs/architecture.md says what each module does."""
