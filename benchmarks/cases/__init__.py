"""Five models that a vendor's tool chain failed on or documents, rebuilt with their exporters' clutter.

Weights are random, so results are judged by signal-to-quantization-noise ratio and never by accuracy. Calibration
samples flow through each convolutional model as it is built, to fit its batch normalisations.

Node names, node order and weights all follow from the order of the calls in a builder: reordering them changes the
model, and with it every figure measured on it.
"""
