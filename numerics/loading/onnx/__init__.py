"""An ONNX file as a PyTorch module, node for node. It needs the `onnx` extra."""
