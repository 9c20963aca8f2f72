"""Operations on members and roles."""

from tests.support.client import ApiError

MEMBER = "id name role status externalId customRole { name }"
ME = f"{{ viewer {{ permissions member {{ {MEMBER} }} }} }}"


async def outcome(request):
    try:
        await request
    except ApiError as error:
        return error.code
    return "ok"


async def add(client, name="Ada", **input):
    selection = f"member {{ {MEMBER} }}"
    made = await client.mutate("addMember", "AddMemberInput", selection, name=name, **input)
    return made["member"]["id"]


async def join(client, name="Ada", **input):
    """The new member's client, with their id as `id`."""
    made = await client.mutate(
        "addMember", "AddMemberInput", "secret member { id }", name=name, withKey=True, **input
    )
    joined = client.using(key=made["secret"])
    joined.id = made["member"]["id"]
    return joined


async def change(client, member_id, **input):
    selection = f"member {{ {MEMBER} }}"
    changed = await client.mutate(
        "updateMember", "UpdateMemberInput", selection, memberId=member_id, **input
    )
    return changed["member"]


async def act(client, verb, member_id):
    """`verb` is suspend, reinstate or remove."""
    selection = f"member {{ {MEMBER} }}"
    done = await client.mutate(f"{verb}Member", "MemberIdInput", selection, memberId=member_id)
    return done["member"]


async def define(client, name, *permissions):
    input = {"name": name, "permissions": permissions}
    made = await client.mutate(
        "createCustomRole", "CreateCustomRoleInput", "customRole { id }", **input
    )
    return made["customRole"]["id"]


def redefine(client, role_id, **input):
    selection = "customRole { name permissions }"
    return client.mutate(
        "updateCustomRole", "UpdateCustomRoleInput", selection, customRoleId=role_id, **input
    )


async def backend_of(client):
    made = await client.mutate(
        "createApiKey", "CreateApiKeyInput", "secret", name="Backend", forWorkspace=True
    )
    return client.using(key=made["secret"])


async def keys_of(client, member_id):
    query = "query($id: ID) { apiKeys(memberId: $id) { id member { id } } }"
    return await client.query(query, id=member_id)


async def revoke_first_key(client, member_id):
    key = (await keys_of(client, member_id))[0]
    await client.mutate("revokeApiKey", "ApiKeyIdInput", "apiKey { id }", apiKeyId=key["id"])


async def logged(server, target_id):
    query = "SELECT action FROM audit_log WHERE target_id = $1 ORDER BY id"
    return [action for (action,) in await server.sql(query, target_id)]
