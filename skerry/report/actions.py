"""Outputs that stand for actions, of which the largest is taken."""

from msgspec.structs import replace

from skerry.wording import ANT_ACTIONS
from skerry_common.interface import Interface


def with_actions_named(interface: Interface) -> Interface:
    """For showing only. On an axis, the ant's `left` and `right` would read as directions."""
    if [output.name for output in interface.outputs] != [*ANT_ACTIONS]:
        return interface
    outputs = (replace(each, name=ANT_ACTIONS[each.name]) for each in interface.outputs)
    return replace(interface, outputs=tuple(outputs))


def chooses_action(interface: Interface) -> bool:
    if action := interface.action:
        return action.kind == "choices" and len(action.options) == 1
    return [output.name for output in interface.outputs] == [*ANT_ACTIONS.values()]
