"""Back ends run a model on token ids. `protocol` says what one must do; torch and ONNX Runtime do it."""
