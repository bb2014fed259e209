"""The gender bias section and the metadata of a model card on the Hugging Face Hub."""
