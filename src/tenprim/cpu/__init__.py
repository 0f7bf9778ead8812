"""The traits on the CPU. Each method checks its contract and makes one call into the functions."""

from tenprim.cpu.analytic import CpuAnalytic, CpuContext
from tenprim.cpu.backend import CpuBackend
from tenprim.cpu.elementwise import CpuElementwise
from tenprim.cpu.executor import CpuExecutor

__all__ = ["CpuAnalytic", "CpuBackend", "CpuContext", "CpuElementwise", "CpuExecutor"]
