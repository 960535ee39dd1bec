"""Small networks on either side of each of Akida's limits."""

import numpy as np

import onnx
from onnx import helper


class Net:
    """A chain of layers, after an input layer unless `stem` is off."""

    def __init__(self, size=16, channels=3, stem=True):
        self.nodes = []
        self.constants = []
        self.shown = []
        height, width = size if isinstance(size, tuple) else (size, size)
        self.input = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, channels, height, width])
        self.value = "x"
        self.channels = channels
        self.rng = np.random.default_rng(0)
        if stem:
            self.conv(3).op("Relu")

    def op(self, op_type, *operands, **attributes):
        name = f"{op_type}{len(self.nodes)}"
        inputs = [self.value]
        for operand in operands:
            if not isinstance(operand, str):
                array = np.asarray(operand)
                array = array.astype(np.float32) if array.dtype == np.float64 else array
                self.constants.append(onnx.numpy_helper.from_array(array, f"{name}_{len(inputs)}"))
            inputs.append(operand if isinstance(operand, str) else self.constants[-1].name)
        self.value = f"{name}_out"
        self.nodes.append(helper.make_node(op_type, inputs, [self.value], name, **attributes))
        return self

    def weights(self, *shape):
        return self.rng.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))

    def conv(self, kernel, stride=1, filters=8, pads=None, group=1, **attributes):
        """Without `pads`, it pads as TensorFlow's SAME does."""
        kernel = kernel if isinstance(kernel, tuple) else (kernel, kernel)
        attributes |= {"auto_pad": "SAME_UPPER"} if pads is None else {"pads": [pads] * 4}
        weights = self.weights(filters, self.channels // group, *kernel)
        self.channels = filters
        strides = stride if isinstance(stride, list) else [stride] * 2
        return self.op("Conv", weights, np.full(filters, 0.1), strides=strides, group=group, **attributes)

    def depthwise(self, kernel, stride=1, pads=None):
        return self.conv(kernel, stride, self.channels, pads, self.channels)

    def transposed(self, kernel, stride, pads, group=1):
        weights = self.weights(self.channels, self.channels // group, kernel, kernel)
        return self.op(
            "ConvTranspose", weights, strides=[stride] * 2, pads=pads * 2 if len(pads) == 2 else pads, group=group
        )

    def pool(self, size, stride, op_type="MaxPool", pads=(0, 0)):
        return self.op(op_type, kernel_shape=[size] * 2, strides=[stride] * 2, pads=[pads[0]] * 2 + [pads[1]] * 2)

    def dense(self, inputs, outputs=10, flatten=True):
        if flatten:
            self.op("Flatten")
        return self.op("Gemm", self.weights(outputs, inputs), np.zeros(outputs), transB=1)

    def relu(self):
        return self.op("Relu")

    def beside(self, op_type, branch, **attributes):
        """Joins the value so far with what `branch` makes of it."""
        skip, channels = self.value, self.channels
        branch(self)
        if op_type == "Concat":
            self.channels += channels
        return self.op(op_type, skip, **attributes)

    def show(self):
        """Makes the value so far an output too."""
        self.shown.append(self.value)
        return self

    def swish(self):
        return self.beside("Mul", lambda net: net.op("Sigmoid"))

    def model(self):
        outputs = [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in [*self.shown, self.value]
        ]
        graph = helper.make_graph(self.nodes, "net", [self.input], outputs, self.constants)
        model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])
        return onnx.shape_inference.infer_shapes(model, strict_mode=True)


def bare(size=16, channels=3):
    return Net(size, channels, stem=False)


def block(net):
    return net.conv(3).relu().conv(1)


def graphs():
    nets = {}
    for channels in (1, 2, 3, 4):
        nets[f"input-channels-{channels}"] = bare(16, channels).conv(3).relu().conv(1)
    for size in ((4, 8), (8, 4), (5, 5), (8, 384), (8, 385), (384, 8), (385, 8)):
        nets[f"input-size-{size[0]}x{size[1]}"] = bare(size).conv(3).relu().conv(1)
    for kernel, stride in ((1, 1), (2, 2), (3, 3), (3, 4), (4, 4), (5, 5), (5, 6), (6, 1), (7, 6), (7, 7), (9, 1)):
        nets[f"input-kernel-{kernel}-stride-{stride}"] = bare(24).conv(kernel, stride).relu().conv(1)
    for kernel, stride, pads in ((3, 1, 0), (3, 2, 1), (7, 2, 3), (3, 1, 2)):
        nets[f"input-kernel-{kernel}-stride-{stride}-pads-{pads}"] = (
            bare().conv(kernel, stride, pads=pads).relu().conv(1)
        )
    for filters in (512, 513):
        nets[f"input-filters-{filters}"] = bare(8).conv(3, filters=filters).relu().conv(1)
    for size, stride, pads in (
        (2, 2, (0, 0)),
        (3, 2, (0, 1)),
        (3, 2, (0, 0)),
        (3, 2, (1, 1)),
        (2, 1, (0, 1)),
        (4, 4, (0, 0)),
    ):
        name = f"pool-{size}-stride-{stride}-pads-{pads[0]}{pads[1]}"
        nets[f"input-{name}"] = Net().pool(size, stride, pads=pads).conv(1)
        nets[name] = Net().conv(3).relu().pool(size, stride, pads=pads).conv(1)
    nets["input-pool-after-valid"] = bare().conv(3, pads=0).relu().pool(2, 2).conv(1)
    nets["input-pool-after-symmetric-stride"] = bare().conv(3, 2, pads=1).relu().pool(2, 2).conv(1)
    nets["input-depthwise"] = bare().depthwise(3).relu().conv(1)
    nets["input-dense"] = bare(8).dense(192)
    nets["input-without-activation"] = bare().conv(3).conv(1).relu().conv(1)
    nets["input-alone"] = Net()
    nets["input-global-pool"] = Net(8).op("GlobalAveragePool").dense(8)
    nets["input-swish"] = bare().conv(3).swish().conv(1)
    nets["input-rescaled"] = bare().op("Mul", 2.0).op("Add", -1.0).conv(3).relu().conv(1)
    nets["input-skip"] = bare().beside("Add", lambda net: net.conv(3, filters=3)).conv(1)

    for kernel, stride in ((1, 2), (2, 1), (3, 2), (3, 3), (4, 1), (5, 1), (5, 2), (7, 1), (7, 2), (9, 1)):
        nets[f"kernel-{kernel}-stride-{stride}"] = Net().conv(kernel, stride).relu().conv(1)
        nets[f"depthwise-{kernel}-stride-{stride}"] = Net().depthwise(kernel, stride).relu().conv(1)
    nets["depthwise-1"] = Net().depthwise(1).relu().conv(1)
    nets["kernel-1x3"] = Net().conv((1, 3)).relu().conv(1)
    nets["stride-1x2"] = Net().conv(3, [1, 2]).relu().conv(1)
    nets["valid"] = Net().conv(3, pads=0).relu().conv(1)
    nets["symmetric-stride-2"] = Net().conv(3, 2, pads=1).relu().conv(1)
    nets["depthwise-valid"] = Net().depthwise(3, pads=0).relu().conv(1)
    nets["depthwise-symmetric-stride-2"] = Net().depthwise(3, 2, pads=1).relu().conv(1)
    nets["dilation"] = Net().conv(3, pads=2, dilations=[2, 2]).relu().conv(1)
    nets["groups"] = Net().conv(3, group=2).relu().conv(1)
    nets["depth-multiplier"] = Net().conv(3, filters=16, group=8).relu().conv(1)
    for filters in (2048, 2049):
        nets[f"filters-{filters}"] = Net(8).conv(1, filters=filters).relu().conv(1)

    nets["pool-last"] = Net().conv(3).relu().pool(2, 2)
    nets["pool-before-dense"] = Net().conv(3).relu().pool(2, 2).dense(512)
    nets["pool-before-depthwise"] = Net().conv(3).relu().pool(2, 2).depthwise(3).conv(1)
    nets["pool-without-relu"] = Net().conv(3).pool(2, 2).conv(1)
    nets["pool-after-swish"] = Net().conv(3).swish().pool(2, 2).conv(1)
    nets["pool-after-stride"] = Net().conv(3, 2).relu().pool(2, 2).conv(1)
    nets["pool-after-depthwise"] = Net().depthwise(3).relu().pool(2, 2).conv(1)
    nets["pool-in-place-after-depthwise"] = Net().depthwise(3).relu().pool(2, 1, pads=(0, 1)).conv(1)
    nets["pool-between-depthwise-and-relu"] = Net().depthwise(3).pool(2, 2).relu().conv(1)
    nets["pool-5-stride-1"] = Net().conv(3).relu().pool(5, 1, pads=(2, 2)).conv(1)
    nets["pool-of-odd-size"] = Net(15).conv(3).relu().pool(2, 2).conv(1)
    nets["pool-of-odd-size-padded"] = Net(15).conv(3).relu().pool(2, 2, pads=(0, 1)).conv(1)
    nets["pool-after-add"] = Net().conv(1).beside("Add", block).pool(2, 2).conv(1)
    nets["average-pool"] = Net().conv(3).relu().pool(2, 2, "AveragePool").conv(1)
    for size in ((12, 12), (12, 13), (5, 28), (28, 5), (5, 29)):
        nets[f"global-pool-{size[0]}x{size[1]}"] = Net(size).conv(3).relu().op("GlobalAveragePool").dense(8)
    for size in ((8, 128), (8, 130), (128, 8), (130, 8)):
        net = Net(size).conv(3, 2).relu().conv(3, 2).relu().conv(3, 2).relu().conv(1).relu()
        nets[f"global-pool-of-an-eighth-of-{size[0]}x{size[1]}"] = net.op("GlobalAveragePool").dense(8)
    nets["global-pool-last"] = Net(8).conv(3).relu().op("GlobalAveragePool")
    nets["global-pool-before-conv"] = Net(8).conv(3).relu().op("GlobalAveragePool").conv(1).relu().conv(1)
    nets["global-pool-without-relu"] = Net(8).conv(3).op("GlobalAveragePool").dense(8)
    nets["global-pool-after-swish"] = Net(8).conv(3).swish().op("GlobalAveragePool").dense(8)
    nets["global-pool-after-stride"] = Net().conv(3, 2).relu().op("GlobalAveragePool").dense(8)
    nets["global-pool-after-depthwise"] = Net(8).depthwise(3).relu().op("GlobalAveragePool").dense(8)
    nets["global-pool-after-add"] = Net(8).conv(1).beside("Add", block).op("GlobalAveragePool").dense(8)
    for filters in (8, 9):
        nets[f"dense-{256 * filters}"] = Net().conv(3, filters=filters).relu().dense(256 * filters)
    nets["dense-twice"] = Net(8).conv(3).relu().dense(512).relu().dense(10, flatten=False)
    nets["dense-swish"] = Net(8).conv(3).relu().dense(512).swish().dense(10, flatten=False)
    nets["dense-after-input"] = Net(8).dense(512)
    nets["dense-softmax"] = Net(8).conv(3).relu().dense(512).op("Softmax")

    for name, arguments in {
        "relu6": ("Clip", 0.0, 6.0),
        "clip": ("Clip", -1.0, 1.0),
        "leaky": ("LeakyRelu",),
        "hard-swish": ("HardSwish",),
        "gelu": ("Gelu",),
        "sigmoid": ("Sigmoid",),
        "tanh": ("Tanh",),
        "prelu": ("PRelu", np.linspace(0.1, 0.3, 8).reshape(8, 1, 1)),
    }.items():
        nets[f"activation-{name}"] = Net().conv(3).op(*arguments).conv(1)
    nets["activation-swish"] = Net().conv(3).swish().conv(1)
    nets["activation-swish-after-depthwise"] = Net().depthwise(3).swish().conv(1)
    nets["scale-after-relu"] = Net().conv(3).relu().op("Add", 0.5).conv(3)

    nets["add"] = Net().conv(1).beside("Add", block).conv(1)
    nets["add-last"] = Net().conv(1).beside("Add", block)
    nets["add-relu"] = Net().conv(1).beside("Add", block).relu().conv(1)
    nets["add-twice"] = Net().conv(1).beside("Add", block).beside("Add", block).conv(1)
    nets["add-relu-twice"] = Net().conv(1).beside("Add", block).relu().beside("Add", block).relu().conv(1)
    nets["add-after-input"] = Net().beside("Add", block).conv(1)
    nets["add-before-depthwise"] = Net().conv(1).beside("Add", block).depthwise(3).conv(1)
    nets["add-of-depthwise"] = Net().conv(1).beside("Add", lambda net: net.depthwise(3)).conv(1)
    nets["add-nested"] = Net().conv(1).beside("Add", lambda net: net.conv(1).beside("Add", block).conv(1)).conv(1)
    nets["two-outputs"] = Net().conv(3).relu().show().conv(3).relu().conv(1)
    nets["multiply"] = Net().conv(1).beside("Mul", block).conv(1)
    nets["concat"] = Net().conv(1).beside("Concat", block, axis=1).conv(1)
    nets["concat-last"] = Net().conv(1).beside("Concat", block, axis=1)
    for kernel, stride, pads in (
        (3, 2, [0, 0, 1, 1]),
        (4, 2, [1, 1]),
        (2, 2, [0, 0]),
        (3, 2, [1, 1]),
        (3, 1, [1, 1]),
        (5, 2, [1, 1, 2, 2]),
    ):
        nets[f"transposed-{kernel}-stride-{stride}-pads-{pads[0]}"] = (
            Net().conv(1).transposed(kernel, stride, pads).relu().conv(1)
        )
    nets["transposed-depthwise"] = Net().conv(1).transposed(3, 2, [0, 0, 1, 1], 8).relu().conv(1)
    nets["resize"] = Net().conv(1).op("Resize", "", [1.0, 1, 2, 2], mode="nearest").conv(1)
    return {name: net.model() for name, net in nets.items()}
