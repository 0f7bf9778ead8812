import numpy as np

import tenprim as tp

from . import common


class Traits:
    param_names = ("size",)
    params = (list(common.SIZES),)

    def setup(self, size: str) -> None:
        self.x = common.random(common.SIZES[size], "float32")
        self.out = np.zeros_like(self.x)
        self.strict = tp.CpuElementwise()
        self.context = tp.CpuContext(tp.get_num_threads())
        exp = tp.traits.PointwiseUnary(tp.traits.AnalyticUnaryOp.EXP)
        self.plan = tp.CpuAnalytic.plan(self.context, exp, [self.x.shape] * 2)

    def time_backend(self, size: str) -> None:
        tp.CpuBackend.add_relu(self.x, self.x)

    def time_elementwise(self, size: str) -> None:
        self.strict.add_into(self.x, self.x, self.out)

    def time_analytic(self, size: str) -> None:
        tp.CpuAnalytic.execute(self.context, self.plan, 2.0, [self.x], 0.5, self.out)

    def peakmem_analytic(self, size: str) -> None:
        self.time_analytic(size)
