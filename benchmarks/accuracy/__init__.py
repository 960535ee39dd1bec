"""What int8 costs in accuracy, beside ONNX Runtime's quantizer and NNCF."""
