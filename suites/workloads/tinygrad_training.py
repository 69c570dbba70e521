"""Trains a tiny convolutional network with tinygrad for three steps, and prints its losses and weights."""

import numpy
from tinygrad import Tensor

random = numpy.random.default_rng(1)


def tensor(*shape: int) -> Tensor:
    return Tensor(random.normal(0, 0.3, shape).astype(numpy.float32))


images, labels = tensor(8, 1, 10, 10), Tensor(random.integers(0, 4, 8, numpy.int32))
weights = [tensor(4, 1, 3, 3), tensor(64, 4)]
for _ in range(3):
    scores = images.conv2d(weights[0]).relu().max_pool2d().flatten(1) @ weights[1]
    loss = scores.sparse_categorical_crossentropy(labels)
    slopes = loss.gradient(*weights)
    print("loss", loss.item())
    weights = [Tensor((weight - 0.1 * slope).numpy()) for weight, slope in zip(weights, slopes, strict=True)]
for weight in weights:
    print("weights", *weight.numpy().flat)
