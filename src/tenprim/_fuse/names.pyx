"""What a function can reach by name, and so change behind its arguments' backs."""

from functools import lru_cache
from itertools import islice
from types import CodeType, FunctionType, MethodType, ModuleType

from tenprim._fuse.tape import LIBRARIES

cdef enum:
    # These bound the time that a call spends on looking.
    MOST_REACHED = 512
    MOST_ITEMS = 32


@lru_cache(1024)
def _names_in(code):
    """Of globals and attributes, in nested functions too."""
    return frozenset(code.co_names).union(*[_names_in(x) for x in code.co_consts if type(x) is CodeType])


cdef inline bint is_a_librarys(object module_name) except -1:
    return type(module_name) is str and (<str>module_name).partition(".")[0] in LIBRARIES


cdef list attributes(object holder, object names):
    """Those that it has stored, and its methods. No property runs."""
    scopes = [holder.__dict__] + [kind.__dict__ for kind in type(holder).__mro__ if kind is not object]
    return [scope[name] for scope in scopes for name in names if name in scope]


cdef list used_by(object function):
    cdef dict scope = function.__globals__
    cdef list values = [scope[name] for name in _names_in(function.__code__) if name in scope]
    values += function.__defaults__ or ()
    values += (function.__kwdefaults__ or {}).values()
    for cell in function.__closure__ or ():
        try:
            values.append(cell.cell_contents)
        except ValueError:  # it is empty
            pass
    return values


cdef dict reachable(list waiting):
    """By identity, the objects that some functions and objects lead to, through names in the code."""
    cdef dict found = {}
    cdef list holders = []
    cdef set names = set()
    for value in waiting:  # which grows
        kind = type(value)
        if value is None or kind in (int, float, str, bool) or id(value) in found:
            continue
        if len(found) >= MOST_REACHED:
            break
        found[id(value)] = value
        if kind is MethodType:
            waiting += (value.__func__, value.__self__)
        elif kind is FunctionType:
            if not is_a_librarys(value.__module__):
                waiting += used_by(value)
                for holder in holders:
                    waiting += attributes(holder, _names_in(value.__code__) - names)
                names |= _names_in(value.__code__)
        elif isinstance(value, (list, tuple, dict)):
            waiting += islice(value.values() if isinstance(value, dict) else value, MOST_ITEMS)
        elif kind.__dictoffset__ and not (kind is ModuleType and is_a_librarys(value.__name__)):
            holders.append(value)
            waiting += attributes(value, (*names, "__call__", "__wrapped__"))
    return found
