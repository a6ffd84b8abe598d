"""The bytes that a machine instruction moves for each thread, in shared and in global memory."""

import re
from dataclasses import replace

from bench.machine_code import Instruction


def is_bulk_copy(instruction: Instruction) -> bool:
    """From global to shared memory, by TMA. Its size is not in the instruction."""
    return instruction.opcode.startswith(("UTMALDG", "UBLKCP"))


def copied_bytes(instruction: Instruction) -> int:
    """From global to shared memory, past the registers."""
    if instruction.opcode.startswith("LDGSTS"):
        return replace(instruction, opcode=instruction.opcode.replace("STS", "")).loaded
    is_direct = "_lds_" in instruction.opcode or "lds" in instruction.operands.split()
    return instruction.loaded if is_direct else 0


def global_bytes(instruction: Instruction) -> int:
    """Loaded, other than by AMD's scalar unit."""
    return instruction.loaded or copied_bytes(instruction)


def shared_bytes(instruction: Instruction) -> float:
    """Read and written. A shuffle between lanes touches no memory."""
    opcode, operands = instruction.opcode, instruction.operands.split(", ")
    if found := re.match(r"ds_(?:read|write)(2?)(?:st64)?_[biu](\d+)", opcode):
        return int(found[1] or 1) * int(found[2]) // 8
    if found := re.match(r".GMMA\.(\d+)x(\d+)x", opcode):
        # 128 threads read 32 bytes of K for each column, and for each row that is not in registers.
        rows = int(found[1]) if operands[1].startswith("gdesc") else 0
        return (rows + int(found[2])) * 32 / 128
    if found := re.fullmatch(r"(?:LDSM|STSM)\.16\.MT?88(?:\.(\d))?", opcode):
        return 4 * int(found[1] or 1)
    # ptxas pads asynchronous copies with loads into RZ, which never run.
    if re.match(r"(LDS|STS)\b", opcode) and operands[0] != "RZ":
        bits = re.search(r"\.[US]?(\d+)\b", opcode)
        return int(bits[1]) // 8 if bits else 4
    return copied_bytes(instruction)
