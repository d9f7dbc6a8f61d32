"""Running ONNX models on a CPU or a GPU."""
