"""The cases by name."""

import zlib
from collections.abc import Callable

import numpy as np

from benchmarks.cases import coordconv_qat, fastpose_opset6, mobilenet_v2_padded, resnet18_v2, sparse4d_head
from benchmarks.cases.case import Case

BUILDERS: dict[str, Callable[[np.random.Generator], Case]] = {
    "sparse4d_head": sparse4d_head.build,
    "mobilenet_v2_padded": mobilenet_v2_padded.build,
    "resnet18_v2": resnet18_v2.build,
    "fastpose_opset6": fastpose_opset6.build,
    "coordconv_qat": coordconv_qat.build,
}
CASE_NAMES = list(BUILDERS)


def build_case(name: str) -> Case:
    """Seeds from the name, so that a case does not depend on which others are built."""
    return BUILDERS[name](np.random.default_rng(zlib.crc32(name.encode())))
