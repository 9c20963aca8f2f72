"""Tells the model which resources it holds, and which of its grants do not work."""

from infra.text import as_data
from services.tools.descriptors import ROUTINE_GRANT
from services.tools.grants import Scene


def describe_holdings(scene: Scene, without_room: int) -> str:
    """Nothing if its tools say it all."""
    lines = []
    for each in scene.held:
        if each.title or each.problem:
            state = f"cannot be used now: {as_data(each.problem)}" if each.problem else "is granted"
            title = f" ({as_data(each.title)})" if each.title else ""
            lines.append(f"`{each.name}`{title} {state}.")
    within_reach = {each.name for each in scene.shelf}
    for grant in scene.grants.configs[0].tool_groups if scene.session.definition_id else ():
        is_anothers = grant not in within_reach and not grant.startswith(ROUTINE_GRANT)
        if is_anothers and scene.grants.has(grant):
            lines.append(f"`{grant}` is not available to this user.")
    if without_room:
        lines.append(f"{without_room} granted tools are left out, since there are too many.")
    return "<grants>\n{}\n</grants>".format("\n".join(lines)) if lines else ""
