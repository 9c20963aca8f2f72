"""The examples of the pages about people, spending and outgoing webhooks."""

import json

from models.base import now
from tests.manual.pages import claims
from tests.support.client import eventually
from tests.support.issuer import LocalIssuer
from tests.support.receiver import Receiver


def shape(value):
    return {key: shape(item) for key, item in value.items()} if isinstance(value, dict) else ...


@claims("people", "embedding:graphql", "oidc", "usage")
async def test_people_are_let_in_and_given_budgets(guide, owner):
    page = guide("people")
    ada = owner.using(key=(await page.run(owner, "addMember"))["secret"])
    assert (await page.run(owner, "createCustomRole"))["customRole"]["id"]

    minted = await guide("embedding").run(owner, "createAccessToken", userId="7", name="Sam")
    viewer = await owner.using(key=minted["token"]).query("{ viewer { member { name } } }")
    assert viewer["member"]["name"] == "Sam"

    async with LocalIssuer() as issuer:
        await guide("oidc").run(owner, "setOidcIssuer", {"https://login.example": issuer.url})
        signed_in = owner.using(key=issuer.sign(aud="antiphon-production"))
        assert (await signed_in.query("{ viewer { member { role } } }"))["member"][
            "role"
        ] == "GUEST"

    page, first_day = guide("usage"), now().date()
    await page.run(owner, "setBudget")
    await ada.ask("Hi")
    assert [each["limit"] for each in await page.run(ada, "allowances")] == [200_000]
    days = {'"2027-01-01", until: "2027-01-31"': f'"{first_day}", until: "{now().date()}"'}
    report = await page.run(owner, "usageReport", days)
    assert [row["member"]["name"] for row in report["nodes"]] == ["Ada"]
    assert await page.run(owner, "setRetention") == {"quietDays": 90}


@claims("webhooks")
async def test_a_webhook_is_verified_sent_again_and_given_a_new_secret(guide, owner):
    page = guide("webhooks")
    async with Receiver() as receiver:
        endpoint = (await page.run(owner, "createWebhookEndpoint", url=receiver.url))["endpoint"]
        run_id = await owner.run_routine(await owner.create_routine())
        (sent,) = await receiver.received(1)
        names = {"raw_body": sent.body, "headers": sent.headers}
        names["signing_secret"] = endpoint["signingSecret"]
        exec(page.take("verify", language="python"), names)
        assert names["event"]["data"]["runId"] == run_id
        assert shape(names["event"]) == shape(json.loads(page.take("run.ended", language="json")))

        failed = page.take("webhookDeliveries")
        assert (await owner.query(failed, endpointId=endpoint["id"]))["nodes"] == []

        async def delivered():
            query = failed.replace("FAILED", "DELIVERED")
            return (await owner.query(query, endpointId=endpoint["id"]))["nodes"]

        (delivery,) = await eventually(delivered)
        await page.run(owner, "resendWebhookDelivery", deliveryId=delivery["id"])
        assert (await receiver.received(2))[1].body == sent.body
        rotated = await page.run(owner, "rotateWebhook", endpointId=endpoint["id"])
        assert rotated["endpoint"]["signingSecret"] != endpoint["signingSecret"]
