"""The exceptions. Each derives from TenprimError and from what a NumPy user would catch."""

import numpy as np

__all__ = [
    "AllocationError",
    "ArgumentTypeError",
    "AxisError",
    "BackendError",
    "DivisionByZeroError",
    "IndexRangeError",
    "IntegerOverflowError",
    "LinAlgError",
    "NotSquareError",
    "TenprimError",
    "UnsupportedError",
    "ValidationError",
]


class TenprimError(Exception):
    """The base of every error that tenprim raises."""

    def __reduce__(self) -> tuple[object, ...]:
        # Otherwise tblib, which Dask's clusters install, rebuilds an error without its constructor.
        return type(self), self.args, vars(self)


class ValidationError(TenprimError, ValueError):
    """An argument has the wrong shape, value or layout."""


class ArgumentTypeError(ValidationError, TypeError):
    """An argument is the wrong kind of object, or has a dtype that the operation cannot take."""


class AxisError(ValidationError, np.exceptions.AxisError):
    """An axis is out of range."""


class IndexRangeError(ValidationError, IndexError):
    """An index is out of range, or an array of them does not fit the array that it indexes."""


class IntegerOverflowError(ValidationError, OverflowError):
    """A Python integer does not fit the dtype of the array that it meets."""


class UnsupportedError(TenprimError, NotImplementedError):
    """The request makes sense, but this backend does not offer it."""


class BackendError(TenprimError, RuntimeError):
    """The backend could not run a valid request."""


class AllocationError(TenprimError, MemoryError):
    """There is not enough memory for a result."""


class DivisionByZeroError(TenprimError, ZeroDivisionError):
    """An integer divisor is zero."""


class LinAlgError(TenprimError, np.linalg.LinAlgError):
    """A matrix is singular."""


class NotSquareError(ValidationError, LinAlgError):
    """An argument that must be a square matrix, or a batch of them, is not."""
