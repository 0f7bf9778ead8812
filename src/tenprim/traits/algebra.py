"""The semirings that an operation may work in."""


class Algebra:
    """What stands for addition and for multiplication. The classes themselves are the values."""


class Standard(Algebra):
    """Ordinary addition and multiplication."""
