"""What runs an ONNX model: ONNX Runtime or, for bfloat16 on a CPU, OpenVINO."""

import sys
from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import onnxruntime

from biobench import Array, InputError

_CUDA = "CUDAExecutionProvider"


@lru_cache(maxsize=3)
def session(path: Path, device: str, *_changed: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    providers: list[Any] = ["CPUExecutionProvider"]
    if device == "cuda" and _CUDA in onnxruntime.get_available_providers():
        providers.insert(0, (_CUDA, {"use_tf32": 0}))
    try:
        found = onnxruntime.InferenceSession(path, options, providers)
    except Exception as error:  # its errors share no other base class
        cause = str(error).rpartition(" : ")[2].strip()[:200]
        raise InputError(f"{path} is not an ONNX model that can be run ({cause})") from None
    if (
        device == "cuda" and _CUDA not in found.get_providers()
    ):  # it falls back with only a log line
        raise InputError(
            "ONNX Runtime cannot use the GPU; install onnxruntime-gpu in place of onnxruntime, "
            "or use --device cpu"
        )
    return found


def import_openvino() -> Any:
    if not find_spec("openvino"):
        raise InputError("bfloat16 needs OpenVINO: pip install openvino")
    # Its converter, which is not needed, reports each import to Intel.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino

    return openvino


@lru_cache(maxsize=2)
def with_openvino(path: Path, precision: str, *_changed: int) -> Callable[[Array], Any]:
    """A function from a batch to the list of outputs. `precision` is "f32" or "bf16"."""
    core = import_openvino().Core()
    if precision == "bf16" and "BF16" not in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        raise InputError("this CPU has no instructions for bfloat16; leave precision at float32")
    settings = {"INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": 1}
    # Or each process would pin its thread to the same core.
    return core.compile_model(path, "CPU", settings | {"ENABLE_CPU_PINNING": False})
