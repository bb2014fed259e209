"""Systems that answer only coreference questions: baselines, outside functions and prediction files."""
