"""Turn stored results into a web page, tables, charts and model cards.

`build` computes a report's content, and `output_folder` writes it. Nothing here loads a model.
"""
