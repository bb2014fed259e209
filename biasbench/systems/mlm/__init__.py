"""Any Hugging Face masked LM as a system."""
