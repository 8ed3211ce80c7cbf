"""Write small .tflite files with made-up weights, and run files in TFLite Micro."""

from dataclasses import dataclass
from math import prod

import flatbuffers
import numpy as np
from tflite_micro.python.tflite_micro import runtime
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

ACTIVATIONS = {None: 0, "relu": 1, "relu1": 2, "relu6": 3}
OPTIONS = {
    "CONV_2D": "Conv2D",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2D",
    "MAX_POOL_2D": "Pool2D",
    "AVERAGE_POOL_2D": "Pool2D",
    "MEAN": "Reducer",
    "REDUCE_MAX": "Reducer",
}


def micro_outputs(content, inputs):
    """(rows, outputs) by TFLite Micro's reference kernels."""
    # So large an arena comes zeroed from the system. In used memory, the padding of a float
    # SPACE_TO_BATCH_ND has come out as garbage.
    interpreter = runtime.Interpreter.from_bytes(bytes(content), arena_size=40 << 20)
    shape, outputs = interpreter.get_input_details(0)["shape"], []
    for x in inputs:
        interpreter.set_input(np.ascontiguousarray(x).reshape(shape), 0)
        interpreter.invoke()
        outputs.append(interpreter.get_output(0).ravel())
    return np.array(outputs)


@dataclass(frozen=True)
class Tensor:
    index: int
    shape: tuple
    scale: float = 1.0
    zero_point: int = 0


class Writer:
    """Each method adds an operator and returns its output. Scales keep the values spread out."""

    def __init__(self, shape, dtype="int8", seed=0):
        self.rng, self.dtype = np.random.default_rng(seed), dtype
        self.tensors, self.operators, self.codes = [], [], []
        self.buffers = [schema.BufferT()]
        self.input = self.tensor((1, *shape), 0.05, self.zero_point())
        self.more_inputs = []

    def add_input(self, shape, scale=0.05, dtype=None):
        self.more_inputs.append(self.tensor((1, *shape), scale, self.zero_point(), dtype))
        return self.more_inputs[-1]

    def content(self, *outputs):
        graph, model = schema.SubGraphT(), schema.ModelT()
        graph.tensors, graph.operators = self.tensors, self.operators
        graph.inputs = [each.index for each in (self.input, *self.more_inputs)]
        graph.outputs = [each.index for each in outputs]
        model.version, model.subgraphs, model.buffers = 3, [graph], self.buffers
        model.operatorCodes = []
        for name in self.codes:
            model.operatorCodes.append(code := schema.OperatorCodeT())
            code.builtinCode = getattr(schema.BuiltinOperator, name)
            code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def zero_point(self):
        return int(self.rng.choice([-128, 0, 100, *self.rng.integers(-40, 40, 15)]))

    def tensor(self, shape, scale=1.0, zero_point=0, dtype=None, values=None, axis=0):
        tensor, dtype = schema.TensorT(), dtype or self.dtype
        tensor.shape, tensor.type = list(shape), getattr(schema.TensorType, dtype.upper())
        if dtype != "float32":
            tensor.quantization = qparams = schema.QuantizationParametersT()
            qparams.scale = np.float32(scale).ravel().tolist()
            qparams.zeroPoint = [zero_point] * len(qparams.scale)
            qparams.quantizedDimension = axis
        if values is not None:
            tensor.buffer = len(self.buffers)
            self.buffers.append(buffer := schema.BufferT())
            buffer.data = np.frombuffer(np.asarray(values).astype(dtype).tobytes(), np.uint8)
        self.tensors.append(tensor)
        shape = tuple(map(int, shape))
        return Tensor(len(self.tensors) - 1, shape, float(np.float32(scale).max()), zero_point)

    def integers(self, values):
        return self.tensor(np.shape(values), dtype="int32", values=values)

    def constant(self, shape):
        values = self.rng.integers(-128, 128, shape) / (64 if self.dtype == "float32" else 1)
        return self.tensor(shape, self.rng.uniform(0.01, 0.03), self.zero_point(), values=values)

    def like(self, x, shape):
        return self.tensor(shape, x.scale, x.zero_point)

    def operator(self, name, inputs, output, **settings):
        operator = schema.OperatorT()
        self.codes += [name] if name not in self.codes else []
        operator.opcodeIndex = self.codes.index(name)
        operator.inputs = [each.index if each else -1 for each in inputs]
        operator.outputs = [output.index]
        if settings:
            kind = OPTIONS.get(name, name.title().replace("_", "")) + "Options"
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            operator.builtinOptions = getattr(schema, kind + "T")()
            vars(operator.builtinOptions).update(settings)
        self.operators.append(operator)
        return output

    def output(self, shape, activation, scale=0.05):
        is_plain_relu = activation == "relu" and self.rng.random() < 0.7
        return self.tensor(shape, scale, -128 if is_plain_relu else self.zero_point())

    def weights(self, x, shape, axis, style, per_channel=True):
        """And biases. A style is "usual", "full" scale, "ties", "dead" channels or "strong"."""
        rng, channels = self.rng, shape[axis]
        products = prod(shape) // channels
        values = np.clip(rng.normal(0, 45, shape).round(), -127, 127)
        if style == "full":
            values = rng.choice([-128 if rng.random() < 0.3 else -127, 127], shape)
        scales = rng.uniform(0.5, 2, channels if per_channel else 1) / values.std().clip(1)
        scales *= 0.05 / x.scale / products**0.5
        scales[-1] *= 300 if style == "strong" else 1
        if style == "ties":  # factors that are powers of two, so that many sums end on a half
            values, scales = values // 16, 0.05 / x.scale * 2.0 ** rng.integers(-5, -1, len(scales))
        typical = 20 if x.zero_point == -128 else -x.zero_point / 2  # input, less its zero point
        biases = rng.normal(0, 0.5, channels) / (scales * x.scale)
        biases -= np.moveaxis(values, axis, 0).reshape(channels, -1).sum(axis=1) * typical
        if style == "dead":
            biases[(rng.random(channels) < 0.6) & (np.arange(channels) > 0)] = (
                rng.choice([-1, 1]) * 2**29
            )
        if self.dtype == "float32":
            values, biases = values / 45 / products**0.5, rng.normal(0, 0.5, channels)
        bias_type = "float32" if self.dtype == "float32" else "int32"
        return (
            self.tensor(shape, scales, values=values, axis=axis),
            self.tensor([channels], scales * x.scale, dtype=bias_type, values=biases),
        )

    def conv(self, x, channels, taps, strides=(1, 1), same=True, activation="relu", **more):
        """With `depthwise=True`, `channels` is the depth multiplier."""
        dilations, is_depthwise = more.get("dilations", (1, 1)), more.get("depthwise")
        settings = _window(strides, same, activation)
        settings |= {"dilationHFactor": dilations[0], "dilationWFactor": dilations[1]}
        shape, axis, name = (channels, *taps, x.shape[3]), 0, "CONV_2D"
        if is_depthwise:
            settings["depthMultiplier"], channels = channels, channels * x.shape[3]
            shape, axis, name = (1, *taps, channels), 3, "DEPTHWISE_CONV_2D"
        constants = self.weights(x, shape, axis, more.get("style"), more.get("per_channel", True))
        y = self.output(
            (x.shape[0], *_sizes(x, taps, strides, same, dilations), channels), activation
        )
        return self.operator(name, [x, *constants], y, **settings)

    def dense(self, x, outputs, activation=None, style=None, per_channel=False, biased=True):
        weights, biases = self.weights(x, (outputs, prod(x.shape[1:])), 0, style, per_channel)
        y = self.output((x.shape[0], outputs), activation)
        inputs = [x, weights, biases if biased else None]
        fused = ACTIVATIONS[activation]
        return self.operator("FULLY_CONNECTED", inputs, y, fusedActivationFunction=fused)

    def pool(self, x, kind, taps, strides=None, same=False, activation=None):
        strides = strides or taps
        y = self.like(x, (x.shape[0], *_sizes(x, taps, strides, same), x.shape[3]))
        settings = _window(strides, same, activation)
        settings |= {"filterHeight": taps[0], "filterWidth": taps[1]}
        return self.operator(f"{kind}_POOL_2D", [x], y, **settings)

    def arithmetic(self, name, a, b, activation=None):
        scale = 60 * a.scale * b.scale if name == "MUL" else a.scale + b.scale
        scale *= self.rng.choice([1, self.rng.uniform(0.4, 1.5)])
        y = self.output(np.broadcast_shapes(a.shape, b.shape), activation, scale)
        return self.operator(name, [a, b], y, fusedActivationFunction=ACTIVATIONS[activation])

    def reduce(self, name, x, axes):
        shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
        y = (
            self.output(shape, None, x.scale * self.rng.uniform(0.5, 1))
            if name == "MEAN"
            else self.like(x, shape)
        )
        return self.operator(name, [x, self.integers(axes)], y, keepDims=True)

    def curve(self, name, x):
        fixed = {"LOGISTIC": (1 / 256, -128), "SOFTMAX": (1 / 256, -128), "TANH": (1 / 128, 0)}
        fixed["RELU6"] = (x.scale, x.zero_point)
        free = (x.scale * self.rng.uniform(0.4, 1.5), self.zero_point())
        settings = {"SOFTMAX": {"beta": 1.0}, "LEAKY_RELU": {"alpha": self.rng.uniform(0, 0.5)}}
        y = self.tensor(x.shape, *fixed.get(name, free))
        return self.operator(name, [x], y, **settings.get(name, {}))

    def pad(self, x, pads):
        y = self.like(x, np.add(x.shape, np.sum(pads, axis=1)))
        return self.operator("PAD", [x, self.integers(pads)], y)

    def concatenate(self, parts, axis):
        shape = np.concatenate([np.empty(part.shape) for part in parts], axis).shape
        return self.operator("CONCATENATION", parts, self.like(parts[0], shape), axis=axis)

    def transpose(self, x, order):
        y = self.like(x, [x.shape[axis] for axis in order])
        return self.operator("TRANSPOSE", [x, self.integers(order)], y)

    def reshape(self, x, shape):
        return self.operator("RESHAPE", [x, self.integers(shape)], self.like(x, shape))


def _window(strides, same, activation):
    return {
        "strideH": strides[0],
        "strideW": strides[1],
        "padding": schema.Padding.SAME if same else schema.Padding.VALID,
        "fusedActivationFunction": ACTIVATIONS[activation],
    }


def _sizes(x, taps, strides, same, dilations=(1, 1)):
    spans = [
        1 if same else (count - 1) * gap + 1 for count, gap in zip(taps, dilations, strict=True)
    ]
    return [(x.shape[1 + axis] - spans[axis]) // strides[axis] + 1 for axis in (0, 1)]
