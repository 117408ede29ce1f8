"""A lab that misbehaves on request, for testing the runtime."""

import os
import socket
import time

import torch

from neuroplay.kit.lab import Lab, Metric, action, view
from neuroplay.kit.params import Params, setting
from neuroplay.kit.views.grids import Bars


class CounterParams(Params):
    increment: float = setting(1.0, "Increment", "", live=True)
    size: int = 1
    pause: float = 0
    nan_at: int = -1
    raise_at: int = -1
    exit_at: int = -1
    parts: int = 1


class Counter(Lab[CounterParams]):
    id = "counter"
    params_model = CounterParams
    presets = ()
    metrics = (Metric("total", "", ""), Metric("test_total", "", "", final=True))

    def __init__(self, params):
        super().__init__(params)
        self.total = torch.zeros(params.size)

    def advance(self, steps):
        for step in steps:
            time.sleep(self.params.pause)
            if step == self.params.raise_at:
                raise ArithmeticError("on purpose")
            if step == self.params.exit_at:
                os._exit(1)
            self.total[0] += torch.nan if step == self.params.nan_at else self.params.increment

    def measure(self):
        return {"total": float(self.total[0])}

    def state(self):
        return {"total": self.total}

    def test_parts(self):
        return self.params.parts

    def test(self, part):
        time.sleep(self.params.pause)
        return {"test_total": float(part)}

    @view("Total")
    def bar(self) -> Bars:
        return Bars(description="", labels=[""], values=[float(self.total[0])], scale="signed")

    @view("Broken")
    def broken(self) -> Bars:
        raise ArithmeticError("on purpose")

    @action("Double")
    def double(self) -> None:
        self.total *= 2


def die_while_answering():
    def half(line, message):
        line.send(message[:10])
        os._exit(1)

    socket.socket.sendall = half
