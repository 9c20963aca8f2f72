"""Object types and records, through the API."""

RECORD = "id title values externalId visibility version owner { name }"
DEAL = [
    {"key": "name", "type": "TEXT", "required": True},
    {"key": "amount", "type": "NUMBER"},
    {"key": "stage", "type": "CHOICE", "choices": ["Open", "Won", "Lost"]},
    {"key": "tags", "type": "MULTIPLE_CHOICE", "choices": ["new", "big", "late"]},
    {"key": "due", "type": "DATE"},
    {"key": "seen", "type": "DATE_TIME"},
    {"key": "signed", "type": "BOOLEAN"},
    {"key": "parent", "type": "RECORD", "target": "deal"},
    {"key": "agent", "type": "MEMBER"},
]
LIST = """query($type: String, $filter: RecordFilterInput, $search: String, $ownerId: ID,
  $first: Int, $after: String) { records(type: $type, filter: $filter, search: $search,
  ownerId: $ownerId, first: $first, after: $after) {
    nodes { title } pageInfo { hasNextPage endCursor } } }"""


def change(client, field, selection, /, **input):
    return client.mutate(field, f"{field[0].upper()}{field[1:]}Input", selection, **input)


async def create_type(client, key="deal", attributes=DEAL, **input):
    fields = {"key": key, "name": key.title(), "attributes": attributes} | input
    made = await change(client, "createObjectType", "objectType { id }", **fields)
    return made["objectType"]["id"]


async def create_record(client, values, type="deal", **input):
    made = await change(client, "createRecord", "record { id }", type=type, values=values, **input)
    return made["record"]["id"]


async def update_record(client, record_id, values=None, **input):
    selection = f"change record {{ {RECORD} }}"
    done = await change(
        client, "updateRecord", selection, recordId=record_id, values=values, **input
    )
    return done["record"] | {"change": done["change"]}


def read_record(client, record_id, selection=RECORD):
    return client.query(f"query($id: ID!) {{ record(id: $id) {{ {selection} }} }}", id=record_id)


async def titles(client, *rules, match="AND", **arguments):
    """Of every page. A rule is an attribute, an operator and perhaps a value."""
    if rules:
        listed = [dict(zip(("attribute", "operator", "value"), r, strict=False)) for r in rules]
        arguments = {"type": "deal", "filter": {"match": match, "rules": listed}} | arguments
    found = []
    while True:
        page = await client.query(LIST, **arguments)
        found += [node["title"] for node in page["nodes"]]
        if not page["pageInfo"]["hasNextPage"]:
            return found
        arguments["after"] = page["pageInfo"]["endCursor"]
