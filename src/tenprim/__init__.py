"""Fast CPU tensor operations on NumPy arrays."""

from tenprim import errors, traits
from tenprim._ops.contract.matmul import *
from tenprim._ops.layout.triangles import *
from tenprim._ops.layout.views import *
from tenprim._ops.map.forms import *
from tenprim._ops.map.functions import *
from tenprim._ops.reduce.functions import *
from tenprim._ops.reduce.norms import *
from tenprim._runtime.build import VERSION as __version__
from tenprim._runtime.config import show_config
from tenprim._runtime.memory import release_memory
from tenprim._runtime.threads import get_num_threads, set_num_threads
from tenprim.cpu import *
from tenprim.errors import *
