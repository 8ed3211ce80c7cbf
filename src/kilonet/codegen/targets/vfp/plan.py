"""Choose the tiling of each float32 layer: the least cycles plus a price for each byte."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from math import ceil

from kilonet.codegen.targets.assembly import Assembly
from kilonet.codegen.targets.vfp import layer as vfp_layer
from kilonet.codegen.targets.vfp.layer import InputPlace, Tiling

# Registers from s16 up must be saved and restored, so a small network is faster with fewer.
REGISTER_BUDGETS = (16, 20, 24, 32)
UNROLLS = (1, 2, 3, 4, 6, 8)


@dataclass(frozen=True)
class VfpPlan:
    registers: int
    tilings: tuple[Tiling, ...]
    centring_unroll: int  # for the pass over the readings, where the first layer has one
    cost: float


@cache
def plan_vfp(widths: tuple[int, ...], activations: tuple[str, ...], byte_price: float) -> VfpPlan:
    """`activations` follow the hidden layers; `byte_price` is in cycles."""
    plans = (
        _Planner(registers, byte_price).plan(widths, activations) for registers in REGISTER_BUDGETS
    )
    return min(plans, key=lambda plan: plan.cost)


@dataclass(frozen=True)
class _Planner:
    registers: int
    byte_price: float

    def plan(self, widths: tuple[int, ...], activations: tuple[str, ...]) -> VfpPlan:
        centring, centring_unroll = self._centring(widths[0])
        saved = self.registers - 16
        # The cheapest tilings so far, by whether they leave their sums in registers.
        best: dict[bool, tuple[float, tuple[Tiling, ...]]] = {
            False: (saved and 2 * saved + 2 + 8 * self.byte_price, ())
        }
        for inputs, outputs, before in zip(widths, widths[1:], (None, *activations), strict=False):
            reached: dict[bool, tuple[float, tuple[Tiling, ...]]] = {}
            for in_registers, (cost, chosen) in best.items():
                for tiling in self._candidates(inputs, outputs, before, in_registers):
                    total = cost + _cost(self, tiling)
                    if before is None and tiling.source is InputPlace.MEMORY:
                        total += centring
                    if in_registers and tiling.source is not InputPlace.REGISTERS:
                        total += 2 + inputs + 8 * self.byte_price  # they are stored first
                    stays = tiling.tiles == 1
                    if stays not in reached or total < reached[stays][0]:
                        reached[stays] = (total, (*chosen, tiling))
            best = reached
        if False in best:  # C then has to pick the class from memory
            best[False] = (best[False][0] + 10 * widths[-1] + 32 * self.byte_price, best[False][1])
        cost, tilings = min(best.values(), key=lambda entry: entry[0])
        return VfpPlan(self.registers, tilings, centring_unroll, cost)

    def price(self, code: Assembly) -> float:
        return code.cycles + self.byte_price * code.size

    def _centring(self, inputs: int) -> tuple[float, int]:
        costs = []
        for unroll in range(1, min(inputs, self.registers // 2) + 1):
            code = Assembly()
            vfp_layer.centre_readings(code, inputs, unroll, 0)
            costs.append((self.price(code), unroll))
        return min(costs)

    def _candidates(
        self, inputs: int, outputs: int, before: str | None, in_registers: bool
    ) -> Iterator[Tiling]:
        """`before` is the activation of the inputs, or None for the readings."""
        relu = before == "relu"
        fits = inputs + outputs + 2 <= self.registers
        if in_registers and fits and before in ("relu", "identity"):
            yield Tiling(inputs, outputs, InputPlace.REGISTERS, outputs, inputs, doubles=relu)
        even_tiles = {ceil(outputs / ceil(outputs / t)) for t in range(1, self.registers - 2)}
        for tile in sorted(even_tiles):
            if relu:
                yield Tiling(inputs, outputs, InputPlace.SPARSE, tile)
            for unroll in UNROLLS:
                if unroll <= inputs and tile + 2 * unroll <= self.registers:
                    if before is None and tile == outputs:
                        yield Tiling(inputs, outputs, InputPlace.READINGS, tile, unroll)
                    yield Tiling(inputs, outputs, InputPlace.MEMORY, tile, unroll, doubles=relu)


@cache
def _cost(planner: _Planner, tiling: Tiling) -> float:
    code = Assembly()
    sums = range(planner.registers - tiling.tile, planner.registers)
    if tiling.source is InputPlace.READINGS:
        vfp_layer.sum_from_readings(code, tiling, sums)
    elif tiling.source is InputPlace.REGISTERS:
        values = range(planner.registers - tiling.inputs, planner.registers)
        vfp_layer.sum_from_registers(code, tiling, values, range(tiling.tile), planner.registers)
    else:
        vfp_layer.sum_from_memory(code, tiling, sums, 0)
    return planner.price(code) + planner.byte_price * 4 * tiling.words
