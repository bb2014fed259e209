"""The sentences of the web page: the opening of a section on language models, and the details."""
