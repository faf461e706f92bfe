"""The advisors' rules."""

from itertools import product
from typing import NamedTuple


class Rule(NamedTuple):
    """Consecutive calls or kernels that something else can replace. `|` separates a step's alternatives."""

    steps: tuple[str, ...] = ()
    replacement: str = ""
    note: str = ""


class DataTypes(NamedTuple):
    """The types that let an operator run on an AI Core."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


AI_CPU_REPLACEABLE = frozenset({"index", "indexput", "indexputv2", "nonzero"})
AI_CPU_SLOW_NS = 20_000

_COMMON = ("float", "float32", "float16", "bool", "int32")
_CAST = (*_COMMON, "uint32", "int64", "uint64", "uint8", "dt_bf16")
_MUL = (*_COMMON, "uint32", "int64", "uint64", "int8", "uint8", "dt_bf16")
_OTHER = (*_COMMON, "uint32", "int64", "uint64", "int8", "uint8", "int16", "uint16", "dt_bf16")

AI_CPU_TYPES = {
    "cast": DataTypes(_CAST, _CAST),
    "tensorequal": DataTypes((*_COMMON, "int8", "uint8"), ("bool",)),
    "equal": DataTypes((*_COMMON, "int64", "int8", "uint8"), ("bool",)),
    "nonzero": DataTypes(("float16", "bool", "dt_bf16"), ("int64",)),
    "mul": DataTypes(_MUL, _MUL),
    "other": DataTypes(_OTHER, _OTHER),
}

UNKNOWN_TYPES = frozenset({"", "n/a", "null", "none", "unknown", "undefined", "dt_undefined"})
"""How exporters write the type of a tensor that was not recorded, or of an optional one that was not given."""

ACLNN_REPEATS = 20
"""An aclnn kernel is listed once its name occurs this often in the whole profile."""

COMPILE_CALL = "aclopCompileAndExecute"
COMPILE_REPEATS = 20
"""Compiling calls are listed once there are this many in the range asked about."""
COMPILE = Rule(
    note="Please use `torch_npu.npu.set_compile_mode(jit_compile=False)` to disable jit compile in dynamic shape usage."
)

OPTIMIZERS = tuple(
    Rule((f"Optimizer.step#{name}.step",), f"torch_npu.optim.NpuFused{name}")
    for name in ("SGD", "Adadelta", "Lamb", "Adam", "AdamW", "AdamP", "BertAdam", "RMSprop", "RMSpropTF")
)

FUSIONS = tuple(
    Rule(tuple(steps.split()), fused)
    for fused, steps in (
        ("LayerNorm", "Cast LayerNorm Cast"),
        ("GatherElements", "Transpose Transpose GatherElement Transpose"),
        ("RotaryMul", "Mul Slice Neg Slice ConcatD Mul Add"),
        ("RotaryMul", "Mul AsStrided Neg AsStrided ConcatD Mul Add"),
        ("RotaryMul", "Mul Slice Neg Slice ConcatD Cast Mul Add"),
        ("RMSNorm", "Cast Square MemSet ReduceMean Add Rsqrt Mul Cast Mul"),
        ("RMSNORM", "Cast Square ReduceMeanD Add Rsqrt Cast Cast Mul Cast Cast Mul Cast"),
    )
)

API_CALLS = "(?i)^(aten|npu)::"
"""The names of the calls among which sequences are looked for."""


def _api(replacement: str, note: str, *patterns: str) -> list[Rule]:
    """Rules from patterns of `aten` calls, in which a step that ends in `?` may be left out."""
    rules = []
    for pattern in patterns:
        choices = [(None, step[:-1]) if step.endswith("?") else (step,) for step in pattern.split()]
        for steps in product(*choices):
            named = ("|".join(map(_aten, step.split("|"))) for step in steps if step)
            rules.append(Rule(tuple(named), replacement, note))
    return rules


def _aten(name: str) -> str:
    return name if name == "dropout" else f"aten::{name}"


AFFINITY_APIS = (
    *_api("torch_npu.fast_gelu", "", "gelu"),
    *_api("torch_npu.npu_linear", "", "linear"),
    *_api("torch_npu.npu_mish / torch_npu.contrib.module.Mish", "", "mish"),
    *_api("torch_npu.npu_silu / torch_npu.contrib.module.SiLU", "", "silu", "mul sigmoid", "sigmoid mul"),
    *_api("optimizer.clip_grad_norm_fused_", "", "add reciprocal mul"),
    *_api("torch_npu.npu_scaled_masked_softmax", "", "softmax mul? masked_fill_|add"),
    *_api(
        "torch_npu.npu_confusion_transpose",
        "",
        "permute|transpose contiguous? reshape|view",
        "reshape|view contiguous? permute|transpose",
    ),
    *_api("torch_npu.npu_rotary_mul", "CANN 7.0+", "chunk|slice neg cat mul? add", "chunk|slice neg cat mul mul add"),
    *_api(
        "torch_npu.npu_fusion_attention",
        "CANN 7.0+",
        "matmul add? mul? softmax matmul",
        "matmul add? mul? masked_fill_softmax matmul",
        "matmul add? mul? dropout softmax matmul",
        "matmul add? mul? masked_fill_dropout softmax matmul",
    ),
    *_api("torch_npu.npu_rms_norm", "CANN 7.0+", "pow? mean? add? rsqrt mul type_as?"),
    *_api(
        "torch_npu.npu_swiglu",
        "CANN 7.0+",
        "slice|chunk silu mul",
        "slice|chunk mul silu",
        "slice|chunk sigmoid mul mul",
        "slice|chunk mul sigmoid mul",
        "slice|chunk mul mul sigmoid",
    ),
    *_api("torch_npu.npu_geglu", "CANN 8.0+", "slice|chunk gelu mul", "slice|chunk mul gelu"),
)
