"""Running a loaded model: batching, faster forward passes and the score cache."""
