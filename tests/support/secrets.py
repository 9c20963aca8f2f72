"""Operations on variables, logins and consents."""

LOGIN = "id name scope origins username hasTotp exposeToSandbox variableNames grant"
TOTP_KEY = "JBSWY3DPEHPK3PXP"


async def set_variable(client, scope, key, value, **input):
    """`scope` is WORKSPACE, PERSONAL or a definition's id."""
    if not scope.isupper():
        scope, input = "DEFINITION", input | {"definitionId": scope}
    input |= {"scope": scope, "key": key, "value": value}
    made = await client.mutate("setVariable", "SetVariableInput", "variable { id }", **input)
    return made["variable"]["id"]


async def delete_variable(client, variable_id):
    await client.mutate("deleteVariable", "VariableIdInput", "deletedId", variableId=variable_id)


async def keys_of(client, scope):
    where = f"scope: {scope}" if scope.isupper() else f'scope: DEFINITION, definitionId: "{scope}"'
    return [each["key"] for each in await client.query(f"{{ variables({where}) {{ key }} }}")]


async def create_login(client, scope, name, **input):
    usual = {"origins": ["https://example.com"], "username": "the-user", "password": "the-password"}
    input = usual | {"scope": scope, "name": name} | input
    made = await client.mutate("createLogin", "CreateLoginInput", f"login {{ {LOGIN} }}", **input)
    return made["login"]


async def update_login(client, login_id, **input):
    selection = f"login {{ {LOGIN} }}"
    made = await client.mutate(
        "updateLogin", "UpdateLoginInput", selection, loginId=login_id, **input
    )
    return made["login"]


async def delete_login(client, login_id):
    await client.mutate("deleteLogin", "LoginIdInput", "deletedId", loginId=login_id)


async def consent(client, definition_id, given=True, **input):
    input |= {"definitionId": definition_id, "given": given}
    made = await client.mutate(
        "setSecretConsent", "SetSecretConsentInput", "consent { given fromVersion }", **input
    )
    return made["consent"]


async def columns_with(server, text):
    """Every column of every table that holds the text, also as bytes."""
    every = """SELECT table_name, column_name FROM information_schema.columns
        WHERE table_schema = current_schema()"""
    looks = [
        f"""SELECT '{table}.{column}' FROM "{table}"
        WHERE strpos("{column}"::text, $1) > 0 OR strpos("{column}"::text, $2) > 0"""
        for table, column in await server.sql(every)
    ]
    found = await server.sql(" UNION ALL ".join(looks), text, text.encode().hex())
    return {name for (name,) in found}
