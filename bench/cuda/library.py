"""As much of libckjit as the benchmarks call, through ctypes."""
import ctypes
import os
from ctypes import byref, c_char, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("CKJ_BUILD", Path(__file__).resolve().parents[2] / "build"))
ckjit = ctypes.CDLL(str(BUILD / "lib/libckjit.so"))
ckjit.ckj_gemm_workspace_bytes.restype = c_size_t


def fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Error(ctypes.Structure):
    _fields_ = [("status", c_int), ("message", c_char * 1020)]


class Options(ctypes.Structure):
    _fields_ = [("device", c_int), ("defaults", c_char * 148)]


class Arguments(ctypes.Structure):
    _fields_ = [
        *fields(c_void_p, "a b c"),
        *fields(c_int64, "m n k batch lda ldb ldc stride_a stride_b stride_c"),
        *fields(c_double, "alpha alpha_im beta beta_im"),
        *fields(c_void_p, "a_im b_im c_im scale_a scale_b zero_b"),
        *fields(c_double, "scale_a_value scale_b_value"),
        *fields(c_void_p * 3, "a_fused b_fused"),
        ("d", c_void_p * 16),
        *fields(c_void_p, "group_rows workspace"),
        ("workspace_bytes", c_size_t),
        ("reserved", c_uint64 * 8),
    ]


def call(name: str, *arguments: Any) -> None:
    error = Error()
    if getattr(ckjit, f"ckj_{name}")(*arguments, byref(error)):
        raise RuntimeError(error.message.decode())


def make(name: str, *arguments: Any) -> c_void_p:
    made = c_void_p()
    call(name, *arguments, byref(made))
    return made


def cuda_context() -> c_void_p:
    return make("context_create", byref(Options(device=3)))


def describe(problem: str) -> c_void_p:
    """A parsed problem starts with its description."""
    return make("gemm_parse", problem.encode())


def packed_bytes(problem: str) -> int:
    return make("packed_bytes", describe(problem)).value or 0
