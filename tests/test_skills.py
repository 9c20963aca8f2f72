import random

import pytest

from models.people import Role
from services.errors import Refusal
from services.skills.parsing import parse_skill
from services.workspaces import create_workspace
from tests.support.client import refused
from tests.support.model_server import Call
from tests.support.routines import read_routine, started_by, update_routine

CLEAN = """---
name: refunds
description: "Use when: a refund is asked for, as in ticket #12"
allowed-tools: Bash web
metadata:
  version: "1.10"
---

  Indented.

---
Be kind.
"""
USES = "skills { version runVersion always skill { name } }"


def skill_md(body, name="refunds"):
    return f"---\nname: {name}\ndescription: About {name}\nallowed-tools: web\n---\n\n{body}\n"


async def create(client, text):
    made = await client.mutate("createSkill", "CreateSkillInput", "skill { id }", text=text)
    return made["skill"]["id"]


async def update(client, skill_id, text, **input):
    changed = await client.mutate(
        "updateSkill", "UpdateSkillInput", "skill { version }", skillId=skill_id, text=text, **input
    )
    return changed["skill"]["version"]


def delete(client, skill_id, **input):
    return client.mutate("deleteSkill", "DeleteSkillInput", "deletedId", skillId=skill_id, **input)


def test_a_file_as_people_save_it_reads_like_a_clean_one():
    clean = parse_skill(CLEAN)
    assert clean.instructions == "  Indented.\n\n---\nBe kind."
    assert clean.front_matter["metadata"] == {"version": "1.10"}
    assert clean.front_matter["description"] == "Use when: a refund is asked for, as in ticket #12"
    unquoted = CLEAN.replace('"', "")
    for text in (
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n  \n" + CLEAN.replace("---\n", "--- \n", 2) + "\n\n",
        unquoted,
        unquoted.replace("asked for,", "asked\n  for,"),
        unquoted.replace("description:", "description: >\n "),
        f"---\n{clean.header}---\n{clean.instructions}",
    ):
        assert parse_skill(text) == clean, text


def test_a_faulty_file_is_refused_with_its_line_and_cause():
    start = "\n---\nname: a\ndescription: b: c\n  d\n"
    for text, line, cause in [
        ("", 1, "begin with"),
        (start, 2, "closing line"),
        (start + "---\n \n", 6, "instructions must follow"),
        ("---\nname: a\n---\nx", 1, "needs a `description`"),
        ("---\n- a\n---\nx", 2, "key: value"),
        (skill_md("x", "My Skill"), 2, "lower-case"),
        (skill_md("x", "a" * 65), 2, "64 characters"),
        (start + "name: b\n---\nx", 6, "twice"),
        (start + "a: &a [x]\nb: [*a, *a]\n---\nx", 7, "aliases"),
        (start + "a: " + "[" * 3000 + "\n---\nx", 6, "nest"),
        (start + 'a: "open\nb: c\n---\nx', 6, "not valid YAML"),
        (start + "metadata: 3\n---\nx", 6, "indented"),
        (start + "a: \x07\n---\nx", 6, "control character"),
    ]:
        with pytest.raises(Refusal, match=f"Line {line} .*{cause}"):
            parse_skill(text)


def test_any_damage_gives_a_refusal_or_a_skill_that_reads_back_the_same():
    rng, read = random.Random(8), 0
    bits = [*":#-*&![]{}'\"|>?\t\n \\\0\u2028é", "\\ud83d", "\\U99999999", "\n  ", "\n---\n"]
    for _ in range(300):
        text = CLEAN
        for at in rng.sample(range(len(CLEAN)), 2):
            text = text[:at] + rng.choice(bits) + text[at:]
        try:
            skill = parse_skill(text)
        except Refusal:
            continue
        read += 1
        assert parse_skill(f"---\n{skill.header}---\n\n{skill.instructions}\n") == skill, text
    assert read > 50


async def test_skills_have_versions_and_editors(server, owner):
    ada, ben = [await server.member(name, Role.MEMBER) for name in ("Ada", "Ben")]
    viewer, guest = await server.member("Vi", Role.VIEWER), await owner.guest()
    skill_id, other = await create(ada, skill_md("One")), await create(ben, skill_md("x", "tone"))
    assert await update(ada, skill_id, skill_md("One").replace("\n", "\r\n")) == 1
    assert await update(owner, skill_id, skill_md("Two"), expectedVersion=1) == 2
    read = """query($id: ID!) { node(id: $id) { ... on Skill { canEdit owner { name }
      latest { text } versions { nodes { number instructions } } } } }"""
    assert await viewer.query(read, id=skill_id) == {
        "canEdit": False,
        "owner": {"name": "Ada"},
        "latest": {"text": skill_md("Two")},
        "versions": {
            "nodes": [{"number": 2, "instructions": "Two"}, {"number": 1, "instructions": "One"}]
        },
    }
    listing = "query($a: String) { skills(first: 1, after: $a) { edges { cursor node { name } } } }"
    (edge,) = (await ben.query(listing))["edges"]
    assert (await ben.query(listing, a=edge["cursor"]))["edges"][0]["node"] == {"name": "tone"}

    agent_id = await ben.create_agent(skills=[{"skillId": skill_id}, {"skillId": other}])
    stranger = owner.using(key=(await create_workspace(server.db, "Other", "Oz"))[1])
    assert [await each.query(read, id=skill_id) for each in (guest, stranger)] == [None, None]
    agent = f"query($id: ID!) {{ agent(id: $id) {{ version {USES} }} }}"
    assert (await guest.query(agent, id=agent_id))["skills"] == []
    for code, request in [
        ("CONFLICT", create(ben, skill_md("Again"))),
        ("CONFLICT", update(ada, skill_id, skill_md("Three"), expectedVersion=1)),
        ("IMMUTABLE", update(ada, skill_id, skill_md("Three", "renamed"))),
        ("LIMIT_EXCEEDED", create(ada, skill_md("x" * 100_000, "long"))),
        ("FORBIDDEN", create(viewer, skill_md("x", "new"))),
        ("FORBIDDEN", guest.query(listing)),
        ("FORBIDDEN", update(ben, skill_id, skill_md("Three"))),
        ("FORBIDDEN", delete(ben, skill_id)),
        ("FORBIDDEN", delete(ada, skill_id, force=True)),
        ("INVALID_STATE", delete(ada, skill_id)),
        ("NOT_FOUND", update(stranger, skill_id, skill_md("Three"))),
        ("NOT_FOUND", stranger.create_agent(skills=[{"skillId": skill_id}])),
        ("VALIDATION_FAILED", ben.update_agent(agent_id, skills=[{"skillId": other}] * 2)),
        ("VALIDATION_FAILED", ben.create_agent("B", skills=[{"skillId": other, "version": 2}])),
        ("VALIDATION_FAILED", ben.create_agent("B", skills=[{"skillId": n} for n in range(21)])),
    ]:
        assert (await refused(request)).code == code
    await delete(owner, skill_id, force=True)
    left = await ben.query(agent, id=agent_id)
    assert (left["version"], [use["skill"]["name"] for use in left["skills"]]) == (2, ["tone"])


async def test_chats_follow_a_skill_and_runs_keep_the_version_that_was_adopted(
    server, owner, model
):
    ada = await server.member("Ada", Role.MEMBER)
    ids = [await create(ada, skill_md(f"{name} one", name)) for name in ("aa", "bb", "cc")]
    uses = [
        {"skillId": ids[0], "always": True},
        {"skillId": ids[1], "always": True, "version": 1},
        {"skillId": ids[2]},
    ]
    agent_id = await owner.create_agent(skills=uses, toolGroups=[])
    routine_id = await owner.create_routine(skills=uses)
    hook = await owner.create_webhook(routine_id)
    for skill_id, name in zip(ids, ("aa", "bb", "cc"), strict=True):
        await update(ada, skill_id, skill_md(f"{name} two", name))

    def read():
        request = model.requests[-1]
        system, loaded = request.messages[0][1], request.results[0][1]
        assert "- cc: About cc" in system and "cc one" not in system and "cc two" not in system
        texts = [f"{name} {n}" for name in ("aa", "bb", "cc") for n in ("one", "two")]
        return [text for text in texts if text in system + loaded]

    async def run():
        model.script(Call("load_skill", {"name": "cc"}))
        await owner.run(await started_by(owner, hook))
        return read()

    model.script([Call("load_skill", {"name": name}) for name in ("cc", "dd")])
    await owner.ask("Hi", agentId=agent_id)
    assert read() == ["aa two", "bb one", "cc two"]
    assert "Yours are: aa, bb, cc" in model.requests[-1].results[1][1]
    offered = set(model.requests[-1].tools)
    await owner.ask("Hi", agentId=await owner.create_agent("Bare", toolGroups=[]))
    assert offered - set(model.requests[-1].tools) == {"load_skill"}

    await update_routine(owner, routine_id, name="Renamed", skills=uses)
    assert await run() == ["aa one", "bb one", "cc one"]
    await update_routine(owner, routine_id, instructions="Changed")
    assert await run() == ["aa two", "bb one", "cc two"]

    def adopt(client):
        return client.mutate(
            "adoptSkills", "AdoptSkillsInput", "definition { id }", definitionId=routine_id
        )

    await update(ada, ids[0], skill_md("aa three", "aa"))
    assert (await refused(adopt(ada))).code == "FORBIDDEN"
    await adopt(await server.member("Al", Role.ADMIN))
    routine = await read_routine(owner, routine_id, f"{USES} triggers {{ author {{ name }} }}")
    assert [use["runVersion"] for use in routine["skills"]] == [3, 1, 2]
    assert routine["triggers"] == [{"author": {"name": "Al"}}]
