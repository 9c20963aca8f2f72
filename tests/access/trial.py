"""Tries rules against the world, and collects every way in which the server departs from them."""

from copy import copy

from models.base import new_id
from tests.access.asking import ask
from tests.access.documents import document
from tests.access.rules import EMPTY, OK, STRANGERS, is_hidden

REFUSALS = ("FORBIDDEN", "PERSON_REQUIRED")
NOT_LET_IN = (EMPTY, "NOT_FOUND", "PERSON_REQUIRED", "UNAUTHENTICATED", "GRAPHQL_VALIDATION_FAILED")


def never_existed(id):
    return new_id(id.partition("_")[0])


class Trial:
    def __init__(self, world, rows):
        self.world, self.rows = world, rows
        self.problems = []
        self.read_rightfully = ""

    async def run(self, rule):
        transports = ("sse", "ws") if rule.kind == "subscription" else (None,)
        allowed = [who for who in STRANGERS if rule.expected[who] == OK]
        for transport in transports:
            for who in STRANGERS:
                if who not in allowed:
                    await self._as_stranger(rule, who, transport)
            if rule.kind != "query" and any(changes := await self.rows.undo()):
                tables = sorted({table for rows in changes for table, _ in rows})
                self._report(rule, "those refused", f"changed rows of {tables}")
            for who in allowed:
                await self._as_stranger(rule, who, transport)
                await self._undo(rule, who)
            await self._as_rightful(rule, transport)
            await self._undo(rule, rule.rightful)

    async def _as_rightful(self, rule, transport):
        who = rule.rightful
        answer = await self._ask(rule, who, transport, self._variables(rule, who))
        self.read_rightfully += answer.text
        if shown := [text for text in self.world.sealed if text in answer.text]:
            self._report(rule, who, f"was shown {shown}")
        if answer.outcome in NOT_LET_IN or (answer.outcome == OK) == rule.bad_input:
            self._report(rule, who, f"got {answer.outcome}: {answer.text[:300]}")
        elif rule.node_type and answer.result["data"]["node"]["__typename"] != rule.node_type:
            self._report(rule, who, f"got no {rule.node_type}")

    async def _as_stranger(self, rule, who, transport):
        variables = self._variables(rule, who)
        answer = await self._ask(rule, who, transport, variables)
        if answer.outcome != rule.expected[who]:
            detail = f"got {answer.outcome}, not {rule.expected[who]}: {answer.text[:300]}"
            self._report(rule, who, detail)
        self.check_for_leaks(rule, who, answer.unechoed(variables))
        if answer.outcome == OK:
            return
        hidden = {
            name: never_existed(id)
            for name, id in variables.items()
            if id in self._hidden_ids(who).values()
        }
        if hidden:
            unknown = await self._ask(rule, who, transport, variables | hidden)
            if unknown.unechoed(variables | hidden) != answer.unechoed(variables):
                detail = f"can tell {answer.text[:300]} from {unknown.text[:300]}"
                self._report(rule, who, detail)

    async def _ask(self, rule, who, transport, variables):
        """Asks again without any refused field, whose null would hide its neighbours."""
        client = copy(self.world.clients[who])
        client.transport = transport
        without = frozenset()
        while True:
            answer = await ask(client, document(rule, self.world.literals, without), variables)
            errors = answer.nested_errors
            if not errors:
                return answer
            if not set(errors.values()) <= set(REFUSALS):
                self._report(rule, who, f"met errors in {errors}")
            without |= set(errors)
            await self._undo(rule, who)

    async def _undo(self, rule, who):
        if rule.kind == "query" and not rule.field.startswith("audit"):  # whose reads are logged
            return
        gone, _ = await self.rows.undo()
        if who == "outside":
            ours = self.world.ids.values()
            if tables := {table for table, row in gone if any(id in row for id in ours)}:
                self._report(rule, who, f"changed our rows of {sorted(tables)}")

    def _variables(self, rule, who):
        ids, names = self.world.ids, [n for n in rule.names if n not in self.world.literals]
        assert set(names) <= set(ids), f"{rule}: add {set(names) - set(ids)} to world.py."
        return {name: self.world.own.get((who, name), ids[name]) for name in names}

    def _hidden_ids(self, who):
        return {name: id for name, id in self.world.ids.items() if is_hidden(name, who)}

    def check_for_leaks(self, rule, who, text):
        shown = rule.shows if rule.expected[who] == OK else ()
        excused = {self.world.ids[name] for name in shown}
        hidden = self._hidden_ids(who).items()
        leaked = [f"${name}" for name, id in hidden if id in text and id not in excused]
        secrets = self.world.secrets.items()
        leaked += [secret for secret, readers in secrets if secret in text and who not in readers]
        leaked += [each for each in self.world.sealed if each in text]
        if leaked:
            self._report(rule, who, f"was shown {leaked}")

    def _report(self, rule, who, problem):
        self.problems.append(f"{rule}: {who} {problem}")
