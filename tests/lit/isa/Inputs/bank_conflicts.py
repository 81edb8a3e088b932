"""usage: bank_conflicts.py KEYS...
Counts the LDS bank conflicts of a GEMM's operand tiles from its LLVM IR, on each target and for
each argument. It shares no code and no table with the swizzle pass, whose result it checks."""
import operator
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable

Lanes = list[int]


def make_runs(length: int) -> list[Lanes]:
    return [list(range(first, first + length)) for first in range(0, 64, length)]


def make_groups(*quad_lists: tuple[int, ...]) -> list[Lanes]:
    """Each argument lists the first lanes of a group's quads, in the lower half of a wave."""
    return [[half + quad + i for quad in quads for i in range(4)]
            for half in (0, 32) for quads in quad_lists]


CROSSED_8 = make_groups((0, 20), (4, 16), (8, 28), (12, 24))
CROSSED_16 = make_groups((0, 12, 20, 24), (4, 8, 16, 28))

# For each target: its wave size, its bank count for reads, and the lanes that a 16-byte read
# serves together. docs/targets.md gives the sources.
TARGETS = {"gfx90a": (64, 32, CROSSED_8), "gfx942": (64, 32, CROSSED_8),
           "gfx950": (64, 64, CROSSED_16), "gfx1100": (32, 32, CROSSED_8),
           "gfx1151": (32, 32, CROSSED_8), "gfx1201": (32, 32, make_runs(8))}

OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "and": operator.and_,
    "or": operator.or_, "xor": operator.xor, "shl": operator.lshift, "lshr": operator.rshift,
    "udiv": operator.floordiv, "urem": operator.mod, "getelementptr": operator.add,
    "smin": min, "smax": max, "umin": min, "umax": max, "slt": operator.lt, "ult": operator.lt,
    "eq": operator.eq}


def evaluate(name: str, definitions: dict[str, str], thread: int) -> int:
    """A loop's counter has its initial value."""
    if name not in definitions:
        return 0 if name.startswith("@") else int(name)
    text = definitions[name]
    if "workitem.id" in text or "workgroup.id" in text:
        return thread if "workitem" in text else 0
    names = re.findall(r"(?<=[ \[])(%[\w.]+|@lds\S*(?=,)|-?\d+\b)", text.split(", !")[0])
    if text.startswith(("phi", "zext", "sext", "trunc")) or "readfirstlane" in text:
        return evaluate(names[0], definitions, thread)
    operands = [evaluate(operand, definitions, thread) for operand in names]
    if text.startswith("select"):
        return operands[1] if operands[0] else operands[2]
    operation = next(word for word in re.findall("[a-z]+", text) if word in OPERATIONS)
    return OPERATIONS[operation](*operands)


def count_conflicts(addresses: Lanes, size: int, bank_count: int, groups: list[Lanes]) -> int:
    conflict_count = 0
    for group in groups:
        words = {(addresses[lane] + offset) // 4
                 for lane in group if lane < len(addresses) for offset in range(0, size, 4)}
        conflict_count += max(Counter(word % bank_count for word in words).values(), default=1) - 1
    return conflict_count


def print_conflicts(target: str, keys: str) -> None:
    wave_size, read_bank_count, wide_groups = TARGETS[target]
    command = f"ck-jit-dump --emit llvm --target {target} gemm m=4096 n=4096 k=4096 {keys}"
    code = subprocess.check_output(command.split(), text=True)
    definitions = dict(re.findall(r"^ +(%\S+) = ([^;\n]*)", code, re.MULTILINE))
    accesses = re.findall(r"(?:<(\d+) x )?i(\d+)\b.*ptr addrspace\(3\) (%[\w.]+).*"
                          r"; (load|store) lds_[ab]", code)
    conflict_count = 0
    for width, bits, pointer, kind in accesses:
        size = int(width or 1) * int(bits) // 8
        bank_count = read_bank_count if kind == "load" else 32
        groups = (wide_groups if kind == "load" and size == 16
                  else make_runs(bank_count * 4 // max(size, 4)))
        for first in (0, wave_size):
            addresses = [evaluate(pointer, definitions, first + lane) for lane in range(wave_size)]
            conflict_count += count_conflicts(addresses, size, bank_count, groups)
    print(f"{conflict_count} conflicts in {len(accesses)} accesses: {target} {keys}")


for target_name in TARGETS:
    for argument in sys.argv[1:]:
        print_conflicts(target_name, argument)
