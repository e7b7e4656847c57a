"""What a graph's operators say of its work, before it runs."""

from typing import NamedTuple

from nkdna_kg.model.network import OperatorGraph

# Their work is in step with the sizes of their arguments and results, which shapes alone decide.
_PLAIN = frozenset({
    "Abs", "Add", "And", "ArgMax", "ArgMin", "ArrayFeatureExtractor", "BatchNormalization",
    "Binarizer", "Cast", "CastLike", "CategoryMapper", "Ceil", "Celu", "Clip", "Concat", "Constant",
    "Cos", "CumSum", "DequantizeLinear", "Div", "Dropout", "DynamicQuantizeLinear", "Elu", "Equal",
    "Erf", "Exp", "FeatureVectorizer", "Flatten", "Floor", "Gather", "GatherElements", "GatherND",
    "Gelu", "GlobalAveragePool", "GlobalMaxPool", "Greater", "GreaterOrEqual", "GroupNormalization",
    "HardSigmoid", "HardSwish", "Hardmax", "Identity", "Imputer", "InstanceNormalization", "IsInf",
    "IsNaN", "LabelEncoder", "LayerNormalization", "LeakyRelu", "Less", "LessOrEqual", "Log",
    "LogSoftmax", "LpNormalization", "Max", "Mean", "Min", "Mish", "Mod", "Mul", "Neg",
    "Normalizer", "Not", "OneHotEncoder", "Or", "PRelu", "Pow", "QuantizeLinear", "Reciprocal",
    "Relu", "Round", "Scaler", "ScatterElements", "ScatterND", "Selu", "Shape", "Sigmoid", "Sign",
    "Sin", "Size", "Softmax", "Softplus", "Softsign", "Sqrt", "Sub", "Sum", "Tanh", "Transpose",
    "Trilu", "Where", "Xor",
})  # fmt: skip
# As those, but the values of the arguments from this place on decide sizes too.
_SIZED_FROM = {"ConstantOfShape": 0, "Range": 0} | dict.fromkeys([
    "Expand", "OneHot", "Pad", "ReduceL1", "ReduceL2", "ReduceLogSumExp", "ReduceMax", "ReduceMean",
    "ReduceMin", "ReduceProd", "ReduceSum", "ReduceSumSquare", "Reshape", "Resize", "Slice",
    "Split", "Squeeze", "Tile", "TopK", "Unsqueeze",
], 1)  # fmt: skip
# Shapes decide their work too, but it can be far more than their sizes.
_HEAVY = frozenset({
    "AveragePool", "Conv", "ConvInteger", "ConvTranspose", "Einsum", "GRU", "Gemm", "LSTM",
    "LinearClassifier", "LinearRegressor", "MatMul", "MatMulInteger", "MaxPool", "QLinearConv",
    "QLinearMatMul", "RNN", "SVMClassifier", "SVMRegressor", "TreeEnsemble",
    "TreeEnsembleClassifier", "TreeEnsembleRegressor",
})  # fmt: skip


class Workload(NamedTuple):
    """A `steady` graph does about the same work on any inputs of the same shapes.

    In a `foldable` one, whatever depends on no case is quick to work out.
    """

    steady: bool
    foldable: bool
    weight_bytes: int


def workload_of(graph: OperatorGraph) -> Workload:
    """An operator that is not listed here, such as a loop, counts against the graph."""
    fixed = {"", *(tensor.name for tensor in graph.tensors)}
    made = {name for operator in graph.operators for name in operator.outputs if name}
    steady = foldable = True
    weights = sum(len(tensor.data) for tensor in graph.all_tensors())
    for operator in graph.operators:
        kind, inputs = operator.op_type, operator.inputs
        # onnxruntime puts operators in order itself, and what comes too early is not known here.
        foldable &= made.isdisjoint(inputs)
        made.difference_update(operator.outputs)
        weights += sum(4 * len(each.numbers or ()) for each in operator.attributes)
        is_light = kind in _PLAIN or kind in _SIZED_FROM
        sizes = inputs[_SIZED_FROM.get(kind, len(inputs)) :]
        steady &= (is_light or kind in _HEAVY) and fixed.issuperset(sizes)
        if kind in ("Shape", "Size") or fixed.issuperset(inputs):
            # Dropout can be told to be random.
            is_random = kind == "Dropout"
            foldable &= is_light and not is_random
            fixed.update(() if is_random else operator.outputs)
    return Workload(steady, foldable, weights)
