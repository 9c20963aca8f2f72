"""Documents, through the API and through an agent's tools."""

from models.people import Role
from services.workspaces import create_workspace
from tests.support.client import refused
from tests.support.model_server import Call
from tests.support.records import change, create_record, create_type, update_record
from tests.support.secrets import set_variable

DOCUMENT = "id title content visibility version record { title } owner { name }"
LIST = """query($recordId: ID, $search: String, $after: String) {
  documents(recordId: $recordId, search: $search, first: 2, after: $after) {
    nodes { title } pageInfo { hasNextPage endCursor } } }"""
TOOLS = {"read_documents", "write_document"}


async def create(client, title, **input):
    made = await change(client, "createDocument", "document { id }", title=title, **input)
    return made["document"]["id"]


async def update(client, document_id, **input):
    selection = f"document {{ {DOCUMENT} }}"
    done = await change(client, "updateDocument", selection, documentId=document_id, **input)
    return done["document"]


def delete(client, document_id):
    return change(client, "deleteDocument", "deletedId", documentId=document_id)


def read(client, document_id):
    return client.query(f"query($id: ID!) {{ document(id: $id) {{ {DOCUMENT} }} }}", id=document_id)


async def titles(client, **arguments):
    page = await client.query(LIST, **arguments)
    found, info = [node["title"] for node in page["nodes"]], page["pageInfo"]
    if info["hasNextPage"]:
        found += await titles(client, **arguments | {"after": info["endCursor"]})
    return found


async def test_documents_are_seen_and_changed_by_those_who_may(server, owner):
    ada, viewer = await server.member("Ada", Role.MEMBER), await server.member("Vi", Role.VIEWER)
    guest = await owner.guest()
    stranger = owner.using(key=(await create_workspace(server.db, "Other", "Oz"))[1])
    made = await change(owner, "createApiKey", "secret", name="Backend", forWorkspace=True)
    key = owner.using(key=made["secret"])
    await create_type(owner)
    acme = await create_record(ada, {"name": "Acme"})
    prices = await create(ada, "Prices", content="Café discounts, 東京都 100%")
    diary = await create(ada, "Diary", content="Discounts", visibility="PRIVATE")
    notes = await create(key, "Notes", content="Discounts", recordId=acme)
    assert await titles(ada) == ["Notes", "Diary", "Prices"]
    for client in (owner, viewer, key):
        assert await titles(client, search="discount") == ["Notes", "Prices"]
    for client in (guest, stranger):
        assert (await titles(client), await read(client, prices)) == ([], None)
    assert await titles(ada, recordId=acme) == ["Notes"]
    for search, found in [("cafe 京都", ["Prices"]), ("-prices -notes discounts", ["Diary"])]:
        assert await titles(ada, search=search) == found
    assert await titles(ada, search="'&%") == []
    node = await viewer.query("query($id: ID!) { node(id: $id) { id } }", id=notes)
    assert node == {"id": notes}

    changed = await update(owner, prices, content="None", expectedVersion=1)
    assert (changed["title"], changed["version"], changed["owner"]) == (
        "Prices",
        2,
        {"name": "Ada"},
    )
    assert await update(ada, prices, content="None") == changed
    assert await titles(ada, search="cafe") == []
    for request, code in [
        (update(ada, prices, content="Late", expectedVersion=1), "CONFLICT"),
        (update(owner, prices, visibility="PRIVATE"), "FORBIDDEN"),
        (update(owner, diary, title="Mine"), "NOT_FOUND"),
        (update(ada, notes, visibility="PRIVATE"), "VALIDATION_FAILED"),
        (update(viewer, prices, title="Mine"), "FORBIDDEN"),
        (delete(stranger, prices), "NOT_FOUND"),
        (create(stranger, "Spy", recordId=acme), "NOT_FOUND"),
        (create(guest, "Mine"), "FORBIDDEN"),
        (create(key, "Mine", visibility="PRIVATE"), "PERSON_REQUIRED"),
        (create(ada, " "), "VALIDATION_FAILED"),
        (create(ada, "Long", content="x" * 100_001), "LIMIT_EXCEEDED"),
    ]:
        assert (await refused(request)).code == code

    owners = await create(owner, "Owner's", recordId=acme)
    await update_record(ada, acme, visibility="PRIVATE")
    assert (await read(owner, owners), await titles(owner)) == (None, ["Prices"])
    assert (await read(ada, owners))["record"] == {"title": "Acme"}
    await change(ada, "deleteRecord", "deletedId", recordId=acme)
    await delete(owner, prices)
    assert await server.sql("SELECT title FROM documents") == [("Diary",)]


async def test_an_agent_reads_and_writes_with_its_persons_rights(server, owner, model):
    ada, guest = await server.member("Ada", Role.MEMBER), await owner.guest()
    await guest.ask("Hi")
    assert not TOOLS & set(model.requests[-1].tools)
    await create_type(owner)
    await guest.ask("Hi")
    assert TOOLS & set(model.requests[-1].tools) == {"read_documents"}
    hidden = await create(owner, "Hidden plan", visibility="PRIVATE")
    plan = await create(owner, "Plan", content="Old")
    await set_variable(owner, "WORKSPACE", "TOKEN", "marker-secret")
    await create(owner, "Keys", content="." * 190 + "marker-secret, and more")
    acme = await create_record(owner, {"name": "Acme"})
    replacing = {"documentId": plan, "content": "New"}
    model.script(
        [Call("read_documents", {"search": "plan"})],
        [Call("read_documents", {"documentId": plan})],
        [Call("read_documents", {"documentId": hidden})],
        [Call("write_document", replacing)],
        [Call("write_document", replacing | {"expectedVersion": 1})],
        [Call("write_document", replacing | {"expectedVersion": 1})],
        [Call("write_document", {"title": "Mine", "private": True})],
        [Call("write_document", {"title": "Call", "recordId": acme})],
        [Call("read_documents", {"search": "keys"})],
    )
    session_id = await ada.create_session(approvalMode="AUTO")
    await ada.ask("Go", sessionId=session_id)
    found, whole, missing, blind, _, late, *_, keys = (
        c["result"] for c in await ada.calls(session_id)
    )
    assert [each["title"] for each in found["documents"]] == ["Plan"]
    assert (whole["content"], (await read(owner, plan))["content"]) == ("Old", "New")
    assert "no such document" in missing and "is needed" in blind and "out of date" in late
    assert keys["documents"][0]["start"] == "." * 190 + "[REDACTED]"
    assert await titles(ada) == ["Call", "Mine", "Keys", "Plan"]
    assert await titles(owner) == ["Call", "Keys", "Plan", "Hidden plan"]

    model.script([Call("write_document", replacing | {"expectedVersion": 2})])
    asking = (await ada.ask("Again"))["sessionId"]
    (card,) = (await ada.session(asking, "openApprovals { preview }"))["openApprovals"]
    assert card["preview"] == {"documents": [{"documentId": plan, "title": "Plan"}]}
