"""A GEMM's operands on an NVIDIA GPU, the ways to multiply them, and one way to time those."""
from collections.abc import Callable
from ctypes import byref, c_void_p
from functools import cache
from statistics import median

import torch

import library

Launch = Callable[[], object]

GROUP = 128
FLUSHED_BYTES = 256 << 20


def microseconds(launch: Launch, rounds: int = 100) -> float:
    """The median between device events. Before each launch L2 is overwritten, which also keeps the
    GPU busy while the host enqueues."""
    flushed = torch.empty(FLUSHED_BYTES, dtype=torch.int8, device="cuda")
    pairs = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(rounds)]
    launch()
    for start, end in pairs:
        flushed.zero_()
        flushed.zero_()
        start.record()
        launch()
        end.record()
    torch.cuda.synchronize()
    return float(median(1e3 * start.elapsed_time(end) for start, end in pairs))


def draw(*shape: int) -> torch.Tensor:
    return torch.randn(shape, dtype=torch.float16, device="cuda")


context = cache(library.cuda_context)


class Dense:
    """f16, with A row-major and B column-major, as in a linear layer."""

    def __init__(self, m: int, n: int, k: int) -> None:
        self.a, self.b, self.c = draw(m, k), draw(n, k), draw(m, n)

    def tensors(self) -> dict[str, torch.Tensor]:
        return {"a": self.a, "b": self.b, "c": self.c}

    def expected(self) -> torch.Tensor:
        return self.a.float() @ self.b.float().T

    def peers(self) -> dict[str, Callable[[], torch.Tensor]]:
        return {"cuBLAS": lambda: torch.mm(self.a, self.b.T, out=self.c)}

    def ckjit(self, problem: str) -> Callable[[], torch.Tensor]:
        gemm = library.make("gemm_prepare", context(), library.describe(problem))
        size = library.ckjit.ckj_gemm_workspace_bytes(gemm)
        tensors = self.tensors()
        tensors["workspace"] = torch.full([size], -1, dtype=torch.int8, device="cuda")
        arguments = library.Arguments(
            workspace_bytes=size, **{name: x.data_ptr() for name, x in tensors.items()})

        def launch() -> torch.Tensor:
            stream = c_void_p(torch.cuda.current_stream().cuda_stream)
            library.call("gemm_launch", gemm, byref(arguments), stream)
            return tensors["c"]

        return launch

    def check(self, launch: Callable[[], torch.Tensor], expected: torch.Tensor) -> None:
        """Holds every element to a few roundings of a large one."""
        self.c.fill_(float("nan"))
        result = launch()
        error = (result.float() - expected).abs().max() / expected.abs().max()
        if not error < 4 * torch.finfo(result.dtype).eps:
            raise RuntimeError(f"wrong by {error:.3g} of the largest element")


class Int4(Dense):
    """`b` holds the same weights in f16, for cuBLAS."""

    def __init__(self, m: int, n: int, k: int) -> None:
        super().__init__(m, n, k)
        self.q = torch.randint(16, (n, k), dtype=torch.uint8, device="cuda")
        self.scales = draw(n, k // GROUP) / 8
        self.b = (self.q.half() - 8) * self.scales.repeat_interleave(GROUP, 1)
        self.packed = self.pack(f"gemm m={m} n={n} k={k} b=u4:col group={GROUP} preshuffle=1")

    def pack(self, problem: str) -> torch.Tensor:
        plain = (self.q[:, 1::2] << 4 | self.q[:, ::2]).cpu()
        packed = torch.empty(library.packed_bytes(problem), dtype=torch.uint8)
        library.call("pack_b", library.describe(problem), c_void_p(plain.data_ptr()),
                     c_void_p(packed.data_ptr()))
        return packed.cuda()

    def tensors(self) -> dict[str, torch.Tensor]:
        return {"a": self.a, "b": self.packed, "c": self.c, "scale_b": self.scales}

    def peers(self) -> dict[str, Callable[[], torch.Tensor]]:
        """PyTorch's kernel takes bf16 only."""
        a, scales = self.a.bfloat16(), self.scales.T.bfloat16()
        scales = torch.stack([scales, torch.zeros_like(scales)], 2).contiguous()
        b = torch._convert_weight_to_int4pack(self.q[:, ::2] << 4 | self.q[:, 1::2], 8)
        return super().peers() | {
            "PyTorch int4": lambda: torch._weight_int4pack_mm(a, b, GROUP, scales)}


class Planar(Dense):
    """Complex f16. Each tensor holds its real plane, then its imaginary one."""

    def __init__(self, m: int, n: int, k: int) -> None:
        super().__init__(m, n, k)
        self.a, self.b, self.c = draw(2, m, k), draw(2, n, k), draw(2, m, n)

    def tensors(self) -> dict[str, torch.Tensor]:
        return super().tensors() | {"a_im": self.a[1], "b_im": self.b[1], "c_im": self.c[1]}

    def expected(self) -> torch.Tensor:
        product = torch.complex(*self.a.float()) @ torch.complex(*self.b.float()).T
        return torch.stack([product.real, product.imag])

    def peers(self) -> dict[str, Callable[[], torch.Tensor]]:
        (a, a_im), (b, b_im), (c, c_im) = self.a, self.b.mT, self.c

        def launch() -> torch.Tensor:
            torch.sub(a @ b, a_im @ b_im, out=c)
            torch.add(a @ b_im, a_im @ b, out=c_im)
            return self.c

        return {"six launches": launch}


def operands_of(problem: str) -> tuple[type[Dense], list[int]]:
    """The class and the sizes that make a problem's operands."""
    kind, *words = problem.split()
    keys = dict(word.split("=") for word in words)
    sizes = [int(keys[name]) for name in "mnk"]
    return Planar if kind == "cgemm" else Int4 if "group" in keys else Dense, sizes
