"""An option that takes one value is refused when given twice, where Click would keep the last."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption


class OnceEach(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for option, count in Counter(self.make_parser(ctx).parse_args([*args])[2]).items():
            single = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if single and count > 1:
                ctx.fail(f"{option.opts[0]} is given more than once. Keep one.")
        return super().parse_args(ctx, args)
