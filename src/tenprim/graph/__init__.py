"""Graphs of operators: build one, optimise it, and run it."""

from tenprim.graph.binary import *
from tenprim.graph.calls import INPUT as INPUT
from tenprim.graph.calls import Call as Call
from tenprim.graph.calls import View as View
from tenprim.graph.model import Graph as Graph
from tenprim.graph.nodes import MOST_NODES as MOST_NODES
from tenprim.graph.nodes import ModelPatch as ModelPatch
from tenprim.graph.nodes import Node as Node
from tenprim.graph.passes import PASSES as PASSES
from tenprim.graph.pointwise import Cast as Cast
from tenprim.graph.pointwise import Map as Map
from tenprim.traits.operators import BinMiniOp as BinMiniOp
from tenprim.traits.operators import BinOp as BinOp
from tenprim.traits.operators import Cost as Cost
from tenprim.traits.operators import Op as Op
from tenprim.traits.operators import TypedFact as TypedFact
from tenprim.traits.operators import Validation as Validation
