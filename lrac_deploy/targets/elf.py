"""Reads sizes and contents out of ELF files."""

from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection


def stored_bytes(path: Path, code: bool = True) -> int:
    """What an object file puts in memory; without `code`, only its data."""
    with path.open("rb") as file:
        sections = [s for s in ELFFile(file).iter_sections() if s["sh_flags"] & SH_FLAGS.SHF_ALLOC]
        return sum(s["sh_size"] for s in sections if code or not s["sh_flags"] & SH_FLAGS.SHF_EXECINSTR)


def symbols(path: Path, field: str = "st_value") -> dict[str, int]:
    with path.open("rb") as file:
        tables = [s for s in ELFFile(file).iter_sections() if isinstance(s, SymbolTableSection)]
        return {symbol.name: symbol[field] for table in tables for symbol in table.iter_symbols()}


def state_bytes(path: Path) -> dict[str, int]:
    """The sizes of a program's states, as the target's compiler laid them out."""
    sizes = symbols(path, "st_size")
    return {f"{state}_bytes": sizes.get(state, 0) for state in ("encoder", "decoder")}


def contents(path: Path, start: int, end: int) -> bytes:
    """What is loaded between two addresses, with the gaps as erased flash."""
    image = bytearray(b"\xff" * (end - start))
    with path.open("rb") as file:
        for segment in ELFFile(file).iter_segments("PT_LOAD"):
            if start <= segment["p_paddr"] < end:
                offset = segment["p_paddr"] - start
                image[offset : offset + segment["p_filesz"]] = segment.data()
    return bytes(image)
