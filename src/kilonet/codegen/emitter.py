"""Render templates, and collect the routines that their C calls.

A template asks for a routine as `use.decay`, and an op defines its own in `call routine(...)`.
Either gives the C name, and puts the definition into the file once, after those that it needs.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from math import prod
from textwrap import dedent, indent
from typing import Any

import jinja2
import numpy as np

from kilonet.codegen import text
from kilonet.codegen.steps import Step
from kilonet.graph.c_names import constant_names
from kilonet.graph.op import Op
from kilonet.template_cache import TemplateCache


@dataclass(frozen=True)
class Block:
    """Statements, which may set the function's variable `refused`."""

    code: str
    refuses: bool = False


class Emitter:
    def __init__(self, name: str, overrides: Sequence[str], context: dict[str, Any]) -> None:
        """`overrides` are the cores' templates. Their macros stand in for routines."""
        self.name, self.overrides = name, overrides
        self.routines: dict[str, str] = {}
        self.macros: set[str] = set()  # those of platform.c.j2 that are in use
        self.assembly_stack_bytes = 0  # the most of any asm statement; none calls another
        self._modules: dict[str, Any] = {}
        self.context = context | {
            "name": name,
            "NAME": name.upper(),
            "emit": self,
            "routine": self.routine,
            "use": _Names(self._shared_routine),
            "KN": _Names(self._macro),
            "Block": Block,
        }

    def render(self, template: str, **more: Any) -> str:
        return templates().get_template(template).render(self.context | more)

    def module(self, template: str) -> Any:
        if template not in self._modules:
            self._modules[template] = templates().get_template(template).make_module(self.context)
        return self._modules[template]

    def share(self, **templates: str) -> None:
        """Let every later template call these templates' macros by a short name."""
        for short_name, template in templates.items():
            self.context[short_name] = self.module(template)

    def routine(self, suffix: str, caller: Callable[[], str], **arguments: Any) -> str:
        if suffix not in self.routines:
            code = caller().strip()
            for template in self.overrides:
                tuned = getattr(self.module(template), suffix, None)
                if tuned and (branch := tuned(**arguments).strip()):  # it begins with its #if
                    code = f"{branch}\n#else\n{code}\n#endif"
            self.routines[suffix] = code
        return f"{self.name}_{suffix}"

    def pushes(self, stack_bytes: int) -> str:
        """A template notes how far its asm statement moves the stack pointer."""
        self.assembly_stack_bytes = max(self.assembly_stack_bytes, stack_bytes)
        return ""

    def part(self, op: Op, *arguments: Any, suffix: str = "") -> str:
        """What the macro KIND_suffix gives, in the template that is named like the op's file."""
        template = f"ops/{type(op).__module__.rpartition('.')[2]}.c.j2"
        macro = getattr(self.module(template), op.kind.replace("-", "_") + suffix, None)
        return macro(*arguments).strip() if macro or not suffix else ""  # type: ignore[misc]

    def apply(self, op: Op, value: str, index: str) -> str:
        """An elementwise op's expression for one value."""
        return self.part(op, op, value, index)

    def blocks(self, steps: Iterable[Step]) -> list[Block]:
        each_value = self.module("ops/elementwise.c.j2").each_value
        return [
            Block(
                each_value(step) if step.op.elementwise else self.part(step.op, step),
                step.op.refuses,
            )
            for step in steps
        ]

    def body(self, blocks: Iterable[Block]) -> str:
        """The blocks in turn, indented. Each runs only if nothing before it has refused."""
        groups: list[list[str]] = [[]]
        for block in blocks:
            groups[-1] += filter(None, [block.code.strip()])
            if block.refuses:
                groups.append([])
        first, *later = ("\n".join(group) for group in groups)
        guarded = (f"if (refused == 0) {{\n{indent(code, '    ')}\n}}" for code in later if code)
        return indent("\n".join([first, *guarded]), "    ")

    def _shared_routine(self, suffix: str) -> str:
        return getattr(self.module("templates/routines.c.j2"), suffix)().strip()

    def _macro(self, suffix: str) -> str:
        self.macros.add(suffix)
        return f"KN_{suffix}"


class _Names:
    def __init__(self, name_of: Callable[[str], str]) -> None:
        self._name_of = name_of

    def __getattr__(self, suffix: str) -> str:
        if suffix.startswith("_"):
            raise AttributeError(suffix)
        return self._name_of(suffix)


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kilonet.codegen", ""),
        bytecode_cache=TemplateCache(),
        optimized=False,  # folding constants takes longer than it saves
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        binary_exponents=text.binary_exponents,
        bits=text.bits_literal,
        braced=lambda items: f"{{{items}}}",
        comment=text.comment,
        decimal=text.decimal_literal,
        dedent=dedent,
        constants=constant_names,
        float=lambda value: text.float_literal(float(np.float32(value))),
        index=text.index_expression,
        integer=text.integer_literal,
        list_items=lambda items, indent=4: text.wrapped((f"{i}," for i in items), indent),
        number=lambda value: f"{value:.7g}",
        word=lambda value: f"0x{value:08X}u",
        ordered=text.ordered_bits,
        plus=lambda number: f" {'+' if number > 0 else '-'} {abs(number)}" if number else "",
        product=prod,
        scale=text.scale_literal,
        signed_bits=text.signed_bits,
        string=text.string_literal,
        unsigned=lambda value: f"{value}u",
    )
    return environment
