"""Seeded random ONNX graphs, and the checks that interpreting, simplifying and compiling them keep their results."""
