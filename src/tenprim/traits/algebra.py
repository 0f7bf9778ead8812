"""The semirings that an operation may work in."""


class Algebra:
    """What stands for addition and for multiplication. The classes themselves are the values."""


class Standard(Algebra):
    """Ordinary addition and multiplication."""


class MaxPlus(Algebra):
    """max for addition and + for multiplication, as in longest paths. An empty sum is -inf."""


class MinPlus(Algebra):
    """min for addition and + for multiplication, as in shortest paths. An empty sum is inf."""


class MaxMul(Algebra):
    """max for addition, on numbers that are not negative, as in Viterbi. An empty sum is 0."""
